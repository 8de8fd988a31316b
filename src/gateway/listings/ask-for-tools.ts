/** The gateway's own requests within a caller's session, where the server shows what it shows that caller. */
import type { Refusal } from '../../policy/refusal.ts'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import { listTools } from '../../upstream/client/listing.ts'
import type { ClientIdentity } from '../../upstream/client/requests.ts'
import { senderOf } from '../../upstream/transport.ts'
import { STEERING_STATUSES } from '../../upstream/upstream.ts'
import type { JsonNode } from '../../wire/json.ts'
import { CAPABILITIES_META, META_PREFIX } from '../../wire/mcp.ts'
import { objectText } from '../../wire/object-text.ts'
import { SpecifiedRefusal } from '../answer/refusal-form.ts'
import { type Call, routeOf } from '../call.ts'

export function identityFor({ request }: Call): ClientIdentity {
  const protocolMeta = request.params._meta?.entries().filter(([name]) => name.startsWith(META_PREFIX)) ?? []
  const meta = protocolMeta.length > 0 ? objectText(protocolMeta.map(([name, node]) => [name, node.text()])) : undefined
  return { ...senderOf(request.outgoing), headers: request.outgoing.headers, meta }
}

/** Equal for calls to which a server lists the same. */
export function sessionName({ grant, via, session, request }: Call): string {
  const capabilities = request.params._meta?.get(CAPABILITIES_META)?.text()
  return nodeCrypto.sha256([grant.agent.key.id, grant.server.id, via !== undefined, session, capabilities].join())
}

export async function askForTools(call: Call): Promise<JsonNode[] | Refusal> {
  const tools = await listTools(call.grant.server, identityFor(call), (outgoing) => routeOf(call).ask(outgoing).outcome)
  if (Array.isArray(tools)) return tools
  const { status, failure } = tools
  const isSteering = !call.via && STEERING_STATUSES.includes(status)
  return isSteering ? new SpecifiedRefusal(failure.code, failure.message, { status, always: true }) : failure
}
