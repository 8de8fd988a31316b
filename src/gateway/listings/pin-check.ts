import type { Refusal } from '../../policy/refusal.ts'
import type { Store } from '../../store/store.ts'
import { type ClientIdentity, listTools } from '../../upstream/client/listing.ts'
import { STEERING_STATUSES } from '../../upstream/upstream.ts'
import { META_PREFIX } from '../../wire/mcp.ts'
import { SpecifiedRefusal } from '../answer/refusal-form.ts'
import { type Call, routeOf } from '../call.ts'
import { noteDefinitions } from './pins.ts'

/** Says which tools of a call's server are as they were accepted. */
export type AcceptedTools = (call: Call) => Promise<Pick<Set<string>, 'has'> | Refusal>

/** For the gateway's own requests within the caller's session, where the server shows what it shows that caller. */
export function identityFor({ grant, request }: Call): ClientIdentity {
  const protocolMeta = request.params._meta?.entries().filter(([name]) => name.startsWith(META_PREFIX)) ?? []
  const members = protocolMeta.map(([name, value]) => `${JSON.stringify(name)}:${value.text()}`)
  return {
    keyId: grant.agent.key.id,
    headers: request.outgoing.headers,
    meta: members.length > 0 ? `{${members}}` : undefined,
  }
}

/** Asks the server, since a client need never list its tools. Calls that overlap share one listing. */
export function askingServer(store: Store): AcceptedTools {
  const underway = new Map<string, ReturnType<AcceptedTools>>()

  async function list(call: Call): ReturnType<AcceptedTools> {
    const { server } = call.grant
    const tools = await listTools(server, identityFor(call), (outgoing) => routeOf(call).ask(outgoing).outcome)
    if (Array.isArray(tools)) return noteDefinitions(store, server, tools)
    const { status, failure } = tools
    const isSteering = !call.via && STEERING_STATUSES.includes(status)
    return isSteering ? new SpecifiedRefusal(failure.code, failure.message, { status, always: true }) : failure
  }

  return (call) => {
    const { agent, server, revision } = call.grant
    const name = [agent.key.id, server.id, revision, call.via !== undefined, call.request.isModern, call.session].join()
    const listing = underway.get(name) ?? list(call).finally(() => underway.delete(name))
    underway.set(name, listing)
    return listing
  }
}

/** Goes by the last listing, and dials nothing. */
export const onRecord =
  (store: Store): AcceptedTools =>
  async ({ grant }) => {
    const pins = await store.toolPins.fingerprints(grant.server.id)
    return { has: (tool) => pins.get(tool)?.seen_fp === pins.get(tool)?.accepted_fp }
  }
