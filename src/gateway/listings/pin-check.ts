import { Refusal } from '../../policy/refusal.ts'
import type { Store } from '../../store/store.ts'
import type { Call } from '../call.ts'
import { askForTools, sessionName } from './ask-for-tools.ts'
import { currentPins, noteDefinitions } from './pins.ts'

/** How long a session's listing vouches for its calls, unless the server announces a change or another listing shows one. */
const TRUSTED_MS = 5000

/** Says which tools of a call's server are as they were accepted. */
export type AcceptedTools = (call: Call) => Promise<Pick<Set<string>, 'has'> | Refusal>

/** Goes by the last listing, and dials nothing. */
export const onRecord =
  (store: Store): AcceptedTools =>
  async ({ grant }) => {
    const pins = await currentPins(store, grant.server)
    return { has: (tool) => pins.get(tool)?.seen_fp === pins.get(tool)?.accepted_fp }
  }

/** Asks the server, since a client need never list its tools. Calls that overlap share one listing. */
export function askingServer(store: Store): AcceptedTools {
  const underway = new Map<string, ReturnType<AcceptedTools>>()
  /** Oldest first. */
  const recent = new Map<string, { accepted: Set<string>; at: number; upstream: object; toolChanges: number }>()
  const isFresh = (at: number): boolean => Math.abs(Date.now() - at) < TRUSTED_MS

  async function list(call: Call, name: string): ReturnType<AcceptedTools> {
    const { server, upstream } = call.grant
    const asked = { at: Date.now(), upstream, toolChanges: upstream.toolChanges }
    const tools = await askForTools(call)
    if (tools instanceof Refusal) return tools
    const accepted = await noteDefinitions(store, server, tools)
    for (const [other, { at }] of recent) {
      if (isFresh(at)) break
      recent.delete(other)
    }
    recent.delete(name)
    recent.set(name, { ...asked, accepted })
    return accepted
  }

  return async (call) => {
    const { server, upstream } = call.grant
    const [name, tool = ''] = [sessionName(call), call.request.tool]
    const last = recent.get(name)
    if (last?.upstream === upstream && last.toolChanges === upstream.toolChanges && isFresh(last.at)) {
      const pin = (await currentPins(store, server)).get(tool)
      if (last.accepted.has(tool) && pin?.seen_fp === pin?.accepted_fp) return last.accepted
    }
    const listing = underway.get(name) ?? list(call, name).finally(() => underway.delete(name))
    underway.set(name, listing)
    return listing
  }
}
