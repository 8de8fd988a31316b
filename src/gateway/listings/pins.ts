import { isDeepStrictEqual } from 'node:util'
import { Refusal } from '../../policy/refusal.ts'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import type { Server } from '../../store/registry/entities.ts'
import type { Fingerprints, ToolPin } from '../../store/registry/tool-pins.ts'
import type { Store } from '../../store/store.ts'
import { toolName } from '../../upstream/client/listing.ts'
import { borrowCanonical } from '../../wire/canonical.ts'
import type { JsonNode } from '../../wire/json.ts'

/** Keeps a server that invents tools from filling the store. */
const MAX_PINS = 5000

/** `execution` only says whether a tool runs as a task, and differs with the client's protocol version. */
const canonicalDefinition = (tool: JsonNode): Uint8Array => borrowCanonical(tool, tool.get('execution'))

export const toolChanged = (server: Server, tool: string): Refusal =>
  new Refusal(
    'tool_changed',
    `The server "${server.name}" no longer defines "${tool}" as it was accepted. Ask the operator to review it with "sablegw servers show ${server.name}" and run: sablegw servers accept ${server.name}`,
  )

interface Sighting {
  name: string
  fp: string
  definition: JsonNode
}

function sightings(server: Server, tools: JsonNode[]): Sighting[] {
  const allowed = server.rules.allowed_tools && new Set(server.rules.allowed_tools)
  return tools.flatMap((definition) => {
    const name = toolName(definition)
    if (name === undefined || (allowed && !allowed.has(name))) return []
    return { name, fp: nodeCrypto.sha256(canonicalDefinition(definition)), definition }
  })
}

/** Of two definitions under one name, the one that was not accepted counts. */
function news(pins: Map<string, Fingerprints>, seen: Sighting[]): Sighting[] {
  const latest = new Map<string, Sighting>()
  for (const sighting of seen) {
    const earlier = latest.get(sighting.name)
    if (!earlier || earlier.fp === pins.get(sighting.name)?.accepted_fp) latest.set(sighting.name, sighting)
  }
  let room = MAX_PINS - pins.size
  return [...latest.values()].filter(({ name, fp }) => (pins.has(name) ? pins.get(name)?.seen_fp !== fp : room-- > 0))
}

const pinsOf = async (store: Store, server: Server): Promise<Map<string, ToolPin>> =>
  new Map((await store.toolPins.of(server.id)).map((pin) => [pin.tool, pin]))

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

/**
 * Compares the allowed tools among these with what is on record, and gives the names of those that are as accepted.
 * A tool's first definition is its baseline, unless it turns up later on a pinned server that allows every tool.
 */
export async function noteDefinitions(store: Store, server: Server, tools: JsonNode[]): Promise<Set<string>> {
  const [revision, pages] = [store.revision(), pagesOf(tools)]
  const last = lastListings.get(server)
  if (last?.revision === revision && isDeepStrictEqual(last.pages, pages)) return last.accepted
  const accepted = await compare(store, server, sightings(server, tools))
  lastListings.set(server, { revision, pages, accepted })
  return accepted
}

async function compare(store: Store, server: Server, seen: Sighting[]): Promise<Set<string>> {
  let pins = await store.toolPins.fingerprints(server.id)
  if (news(pins, seen).length > 0) {
    await store.change(async ({ store, record }) => {
      const stored = await pinsOf(store, server)
      const trustsNewcomers = !server.pin || server.rules.allowed_tools !== null || stored.size === 0
      for (const { name, fp, definition } of (await store.servers.findLive(server.id)) ? news(stored, seen) : []) {
        const text = Buffer.from(canonicalDefinition(definition)).toString()
        const old = stored.get(name)
        const accepted = old ?? { accepted_fp: trustsNewcomers ? fp : null, accepted: trustsNewcomers ? text : null }
        await store.toolPins.save(server.id, { ...accepted, tool: name, seen_fp: fp, seen: text })
        if (old || !trustsNewcomers) {
          await record({
            kind: 'tool_change',
            server_id: server.id,
            tool: name,
            old_fp: old?.seen_fp ?? null,
            new_fp: fp,
          })
        }
      }
    })
    pins = await store.toolPins.fingerprints(server.id)
  }
  const accepted = new Set(seen.map(({ name }) => name))
  for (const { name, fp } of seen) if (pins.get(name)?.accepted_fp !== fp) accepted.delete(name)
  return accepted
}
