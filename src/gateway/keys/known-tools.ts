import { type KnownTools, knownTool } from '../../policy/known-tool.ts'
import type { Store } from '../../store/store.ts'

const MAX_SERVERS_KEPT = 200

/** The revision moves far more often than a definition does, so what was parsed is kept by its fingerprints. */
const parsed = new Map<string, { fingerprints: string; tools: KnownTools }>()
const read = new WeakMap<Store, { revision: number; byServer: Map<string, KnownTools> }>()

/** A server's tools as they are on record. Empty until it has been listed. */
export async function knownToolsOf(store: Store, serverId: string): Promise<KnownTools> {
  const revision = await store.freshRevision()
  const last = read.get(store)
  const current = last?.revision === revision ? last : { revision, byServer: new Map<string, KnownTools>() }
  read.set(store, current)
  const tools = current.byServer.get(serverId) ?? (await readTools(store, serverId))
  current.byServer.set(serverId, tools)
  return tools
}

async function readTools(store: Store, serverId: string): Promise<KnownTools> {
  const signature = (pins: { accepted_fp: string | null; seen_fp: string }[]): string =>
    pins
      .map(({ accepted_fp, seen_fp }) => accepted_fp + seen_fp)
      .sort()
      .join()
  const kept = parsed.get(serverId)
  if (kept?.fingerprints === signature([...(await store.toolPins.fingerprints(serverId)).values()])) return kept.tools
  const pins = await store.toolPins.of(serverId)
  const tools = new Map(
    pins.map(({ tool, accepted, seen }) => [tool, knownTool(tool, JSON.parse(accepted ?? 'null'), JSON.parse(seen))]),
  )
  if (parsed.size >= MAX_SERVERS_KEPT) parsed.clear()
  parsed.set(serverId, { fingerprints: signature(pins), tools })
  return tools
}
