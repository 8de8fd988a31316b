/** Keeps each tool's definition on record, as it was accepted and as it was last seen. */
import { isDeepStrictEqual } from 'node:util'
import { HOUR_MS } from '../../policy/periods.ts'
import { Refusal } from '../../policy/refusal.ts'
import { ToolList } from '../../policy/tool-entries.ts'
import type { Server } from '../../store/registry/entities.ts'
import type { Fingerprints, ToolPin } from '../../store/registry/tool-pins.ts'
import type { Changing, Store } from '../../store/store.ts'
import { toolName } from '../../upstream/client/listing.ts'
import { type JsonNode, readJson } from '../../wire/json.ts'
import { type Definition, pinnedDefinition } from './definition.ts'

/** Keeps a server that invents tools from filling the store. */
const MAX_PINS = 5000
const RECORDS_AN_HOUR = 3

export const toolChanged = (server: Server, tool: string): Refusal =>
  new Refusal(
    'tool_changed',
    `The server "${server.name}" no longer defines "${tool}" as it was accepted. Ask the operator to review it with "sablegw servers show ${server.name}" and run: sablegw servers accept ${server.name}`,
  )

/** When each tool's latest changes were recorded, by server and tool. */
const recordedAt = new Map<string, number[]>()

function recentRecords(server: Server, tool: string): number[] {
  return recordedAt.get(`${server.id}/${tool}`)?.filter((at) => Math.abs(Date.now() - at) < HOUR_MS) ?? []
}

/** As when its description holds the time. The first few records say all there is to say. */
const keepsChanging = (server: Server, tool: string): boolean => recentRecords(server, tool).length >= RECORDS_AN_HOUR

/** All that rules read of a definition. */
function ruledPart(text: string): string {
  const tool = readJson(Buffer.from(text))
  return `${tool.get('annotations')?.text()} ${tool.get('inputSchema')?.text()}`
}

/** Of two definitions under one name, the one that was not accepted counts. */
function news(pins: Map<string, Fingerprints>, seen: Definition[]): Definition[] {
  const latest = new Map<string, Definition>()
  for (const definition of seen) {
    const earlier = latest.get(definition.name)
    if (!earlier || earlier.fp === pins.get(definition.name)?.accepted_fp) latest.set(definition.name, definition)
  }
  let room = MAX_PINS - pins.size
  return [...latest.values()].filter(({ name, fp }) => (pins.has(name) ? pins.get(name)?.seen_fp !== fp : room-- > 0))
}

/** The first release pinned a tool's app too, so its rows are compared by what is pinned now. */
const isSame = (stored: string | null | undefined, { fp }: Definition): boolean =>
  typeof stored === 'string' && pinnedDefinition(readJson(Buffer.from(stored))).fp === fp

async function saveNews(
  { store, record }: Changing,
  server: Server,
  seen: Definition[],
  isInPassing: boolean,
): Promise<void> {
  if (!(await store.servers.findLive(server.id))) return
  const stored = new Map((await store.toolPins.of(server.id)).map((pin) => [pin.tool, pin]))
  for (const definition of news(stored, seen)) {
    const { name, fp, text } = definition
    const old = stored.get(name)
    const isAwaited = server.pin && allowlistOf(server)?.names.has(name) === true
    const isAccepted = old ? isSame(old.accepted, definition) : stored.size === 0 || isAwaited
    // Each write outdates what every gateway has cached, so one that would show nothing new is left out.
    const showsAlready = old && old.seen_fp !== old.accepted_fp && !isAccepted && keepsChanging(server, name)
    if (isInPassing && showsAlready && ruledPart(old.seen) === ruledPart(text)) continue
    const accepted: Pick<ToolPin, 'accepted_fp' | 'accepted'> = isAccepted
      ? { accepted_fp: fp, accepted: text }
      : (old ?? { accepted_fp: null, accepted: null })
    await store.toolPins.save(server.id, { ...accepted, tool: name, seen_fp: fp, seen: text })
    const isChange = old ? !isSame(old.seen, definition) : server.pin && !isAccepted
    if (isChange && mayPermit(server, name) && !keepsChanging(server, name)) {
      recordedAt.set(`${server.id}/${name}`, [...recentRecords(server, name), Date.now()])
      await record({ kind: 'tool_change', server_id: server.id, tool: name, old_fp: old?.seen_fp ?? null, new_fp: fp })
    }
  }
}

const allowlists = new WeakMap<string[], ToolList>()

function allowlistOf(server: Server): ToolList | undefined {
  const entries = server.rules.allowed_tools
  if (!entries) return undefined
  const list = allowlists.get(entries) ?? new ToolList(entries, { server, isServersOwn: true, isGuard: false })
  allowlists.set(entries, list)
  return list
}

/** Whether the server's own allowlist names this tool, or could take it in by a pattern or a class. */
export function mayPermit(server: Server, tool: string): boolean {
  const list = allowlistOf(server)
  return !list?.hasOnlyNames || list.names.has(tool)
}

/**
 * Puts these definitions on record, and gives the names of those that are as accepted. A server's first listing is
 * accepted as it is. A later tool waits for `servers accept`, unless a pinned server's allowlist names it already.
 */
export async function comparePins(
  store: Store,
  server: Server,
  seen: Definition[],
  isInPassing = false,
): Promise<Set<string>> {
  let pins = await store.toolPins.fingerprints(server.id)
  if (news(pins, seen).length > 0) {
    await store.change((changing) => saveNews(changing, server, seen, isInPassing))
    pins = await store.toolPins.fingerprints(server.id)
  }
  const accepted = new Set(seen.map(({ name }) => name))
  for (const { name, fp } of seen) if (pins.get(name)?.accepted_fp !== fp) accepted.delete(name)
  return accepted
}

const lastPins = new WeakMap<Server, { revision: number; pins: Map<string, Fingerprints> }>()

/** A server's pins, read once a revision. */
export async function currentPins(store: Store, server: Server): Promise<Map<string, Fingerprints>> {
  const [revision, last] = [store.revision(), lastPins.get(server)]
  const pins = last?.revision === revision ? last.pins : await store.toolPins.fingerprints(server.id)
  lastPins.set(server, { revision, pins })
  return pins
}

/** Listings seldom change, and comparing their bytes costs far less than a fingerprint of each tool. */
const lastListings = new WeakMap<Server, { revision: number; pages: Uint8Array[]; accepted: Set<string> }>()

function pagesOf(tools: JsonNode[]): Uint8Array[] {
  const pages: Uint8Array[] = []
  let start = 0
  for (const [index, tool] of tools.entries()) {
    if (tools[index - 1]?.source !== tool.source) start = tool.start
    if (tools[index + 1]?.source !== tool.source) pages.push(tool.source.subarray(start, tool.end))
  }
  return pages
}

/** `comparePins` for tools that a server listed to a client. */
export async function noteDefinitions(store: Store, server: Server, tools: JsonNode[]): Promise<Set<string>> {
  const [revision, pages] = [store.revision(), pagesOf(tools)]
  const last = lastListings.get(server)
  if (last?.revision === revision && isDeepStrictEqual(last.pages, pages)) return last.accepted
  const named = tools.filter((tool) => toolName(tool) !== undefined)
  const accepted = await comparePins(store, server, named.map(pinnedDefinition), true)
  lastListings.set(server, { revision, pages, accepted })
  return accepted
}
