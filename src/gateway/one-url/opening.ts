/** How a client of either era meets the one URL. */
import type { Refusal } from '../../policy/refusal.ts'
import { hashSecret, newId } from '../../store/ids.ts'
import { GATEWAY_INFO } from '../../upstream/client/handshake.ts'
import { LEGACY_VERSIONS, META_PREFIX, MODERN_VERSION, VERSION_HEADER, VERSION_META } from '../../wire/mcp.ts'
import type { RpcRequest } from '../../wire/rpc.ts'
import { SpecifiedRefusal } from '../answer/refusal-form.ts'
import type { Agent } from '../keys/agent.ts'
import type { McpRequest } from '../request/read-request.ts'

const capabilities = { tools: { listChanged: true } }

export const UNCACHED: object = { ttlMs: 0, cacheScope: 'private' }

export const DISCOVERY: object = {
  supportedVersions: [MODERN_VERSION],
  capabilities,
  ...UNCACHED,
  _meta: { [`${META_PREFIX}serverInfo`]: GATEWAY_INFO },
}

export function initializeResult({ message }: McpRequest): object {
  const asked = (message as RpcRequest).params?.get('protocolVersion')?.string()
  const protocolVersion = LEGACY_VERSIONS.find((version) => version === asked) ?? LEGACY_VERSIONS[0]
  return { protocolVersion, capabilities, serverInfo: GATEWAY_INFO }
}

export function versionFault({ outgoing: { headers, id }, params, isModern }: McpRequest): Refusal | undefined {
  if (!isModern || !id) return undefined
  const requested = headers[VERSION_HEADER]
  if (requested !== params._meta?.get(VERSION_META)?.string()) {
    return new SpecifiedRefusal(
      'header_mismatch',
      'The MCP-Protocol-Version header and the version in _meta must agree.',
      {},
    )
  }
  const details = { supported: [MODERN_VERSION, ...LEGACY_VERSIONS], requested }
  const message = `This protocol version is not supported. Use ${MODERN_VERSION}.`
  return requested === MODERN_VERSION
    ? undefined
    : new SpecifiedRefusal('invalid_request', message, { rpcCode: -32022, details })
}

/** A session only keeps one client's request ids apart from another's, so its id can prove its owner by itself. */
export const sessionFor = ({ key }: Agent, nonce: string = newId('one')): string =>
  `${nonce}.${hashSecret(key.hash + nonce).slice(0, 32)}`

export const isSessionOf = (agent: Agent, session: string): boolean =>
  sessionFor(agent, session.slice(0, session.indexOf('.'))) === session
