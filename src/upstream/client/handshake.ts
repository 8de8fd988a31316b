/** Meets a server of either era, in a version that both sides speak. */
import { Refusal } from '../../policy/refusal.ts'
import { VERSION } from '../../version.ts'
import type { JsonNode } from '../../wire/json.ts'
import {
  CAPABILITIES_META,
  isModern,
  LEGACY_VERSIONS,
  META_PREFIX,
  MODERN_VERSION,
  SESSION_HEADER,
  VERSION_HEADER,
  VERSION_META,
} from '../../wire/mcp.ts'
import { unusable } from '../failures.ts'
import type { Failed, Outcome, OutgoingRequest } from '../route.ts'
import { type Sender, senderOf } from '../transport.ts'
import type { Upstream } from '../upstream.ts'
import { type ClientIdentity, outgoingRequest, ownRequest, resultOf } from './requests.ts'

export const GATEWAY_INFO: { name: string; version: string } = { name: 'sablegw', version: VERSION }

/** Newest first. */
const HANDSHAKE_VERSIONS = [...new Set([...LEGACY_VERSIONS, '2024-11-05', '2024-10-07'])]
export const INITIALIZED = '{"jsonrpc":"2.0","method":"notifications/initialized"}'

/** The client that a server is to see. */
export interface ClientDescription extends Sender {
  /** JSON text. None by default. */
  capabilities?: string
  /** JSON text. The gateway's by default. */
  clientInfo?: string
  /** The version to offer first. */
  version?: string
  /** A client's own `initialize`, in place of the above. Its requests are then sent as they are too. */
  initialize?: JsonNode
}

/** What a handshake has settled. */
export interface Opened extends ClientIdentity {
  isModern: boolean
  version: string
  /** Of `initialize` or `server/discover`: the server's capabilities, instructions and name. */
  result: JsonNode
  /** How that request was answered. */
  outcome: Outcome
}

export async function handshake(upstream: Upstream, client: ClientDescription): Promise<Opened | Failed> {
  if (client.initialize) return initialize(upstream, client, client.initialize)
  const discovered = isModern(client.version) ? await discover(upstream, client) : undefined
  if (discovered && !('failure' in discovered) && discovered.result.get('supportedVersions')) return discovered
  const opened = await negotiate(upstream, client)
  if (!('failure' in opened) || !(opened.response || opened.status === 400)) return opened
  const modern = discovered ?? (await discover(upstream, client))
  return 'failure' in modern ? opened : modern
}

/** A server should answer with a version of its own, but some refuse one that they do not know. */
async function negotiate(upstream: Upstream, client: ClientDescription): Promise<Opened | Failed> {
  const untried = new Set(HANDSHAKE_VERSIONS)
  for (let version = client.version && untried.has(client.version) ? client.version : HANDSHAKE_VERSIONS[0]; ; ) {
    untried.delete(version as string)
    const request = ownInitialize(client.keyId, { ...client, version }).message as JsonNode
    const opened = await initialize(upstream, client, request)
    if (!('failure' in opened)) return opened
    const complaint = opened.response?.body.text() ?? opened.errorBody?.toString() ?? ''
    const named: string[] = complaint.match(/\d{4}-\d\d-\d\d/g) ?? []
    const namesOthers = named.some((other) => other !== version)
    version = /version/i.test(complaint) ? [...untried].find((next) => !namesOthers || named.includes(next)) : undefined
    if (version === undefined) return opened
  }
}

/** How the gateway opens a session of its own. */
export function ownInitialize(
  keyId: string,
  {
    capabilities = '{}',
    clientInfo = JSON.stringify(GATEWAY_INFO),
    version = HANDSHAKE_VERSIONS[0],
  }: Partial<ClientDescription> = {},
): OutgoingRequest {
  return ownRequest({ keyId, headers: {} }, 'initialize', { protocolVersion: `"${version}"`, capabilities, clientInfo })
}

async function initialize(upstream: Upstream, sender: Sender, request: JsonNode): Promise<Opened | Failed> {
  const identity: ClientIdentity = { ...senderOf(sender), headers: {} }
  const outcome = await upstream.ask(outgoingRequest(identity, 'POST', request)).outcome
  const result = resultOf(upstream.server, 'initialize', outcome)
  if (result instanceof Refusal) return { ...outcome, failure: result }
  const [answered = '', offered = ''] = [result, request.get('params')].map((it) =>
    it?.get('protocolVersion')?.string(),
  )
  // A server that has answered `initialize` is of the handshake era, whatever version it names.
  const isUsable = /^[\d-]{10}$/.test(answered) && !isModern(answered)
  const session = outcome.headers[SESSION_HEADER]
  const headers = { ...(isUsable && { [VERSION_HEADER]: answered }), ...(session && { [SESSION_HEADER]: session }) }
  await upstream.tell({ ...identity, headers }, INITIALIZED)
  return { ...identity, headers, isModern: false, version: isUsable ? answered : offered, result, outcome }
}

async function discover(upstream: Upstream, client: ClientDescription): Promise<Opened | Failed> {
  const { capabilities = '{}', clientInfo = JSON.stringify(GATEWAY_INFO) } = client
  const meta = `{"${VERSION_META}":"${MODERN_VERSION}","${CAPABILITIES_META}":${capabilities},"${META_PREFIX}clientInfo":${clientInfo}}`
  const identity = { ...senderOf(client), headers: { [VERSION_HEADER]: MODERN_VERSION }, meta }
  const outcome = await upstream.ask(ownRequest(identity, 'server/discover')).outcome
  const result = resultOf(upstream.server, 'server/discover', outcome)
  if (result instanceof Refusal) return { ...outcome, failure: result }
  const supported = result.get('supportedVersions')?.items()
  if (supported && !supported.some((version) => version.string() === MODERN_VERSION)) {
    return { ...outcome, failure: unusable(upstream.server, `it does not speak MCP ${MODERN_VERSION}`) }
  }
  return { ...identity, isModern: true, version: MODERN_VERSION, result, outcome }
}
