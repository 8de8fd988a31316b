/** How a client of either era meets the one URL. */
import type { Refusal } from '../../policy/refusal.ts'
import { GATEWAY_INFO } from '../../upstream/client/handshake.ts'
import { LEGACY_VERSIONS, META_PREFIX, MODERN_VERSION, VERSION_HEADER, VERSION_META } from '../../wire/mcp.ts'
import type { RpcRequest } from '../../wire/rpc.ts'
import { SpecifiedRefusal } from '../answer/refusal-form.ts'
import type { McpRequest } from '../request/read-request.ts'
import { TASKS_EXTENSION } from '../tasks/stages.ts'
import { type ClientProfile, profileOf } from './profile.ts'

/** All that any server could bring, since a server may be added while a client is connected. */
const CAPABILITIES = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  completions: {},
  logging: {},
}

export const UNCACHED: object = { ttlMs: 0, cacheScope: 'private' }

export const discoveryResult = (instructions: string | undefined): object => ({
  supportedVersions: [MODERN_VERSION],
  capabilities: { ...CAPABILITIES, extensions: { [TASKS_EXTENSION]: {} } },
  instructions,
  ...UNCACHED,
  _meta: { [`${META_PREFIX}serverInfo`]: GATEWAY_INFO },
})

export const initializeResult = ({ version }: ClientProfile, instructions: string | undefined): object => ({
  protocolVersion: version,
  capabilities: { ...CAPABILITIES, tasks: { list: {}, cancel: {}, requests: { tools: { call: {} } } } },
  serverInfo: GATEWAY_INFO,
  instructions,
})

/** A client that offers one of these knows no later one, and would hang up on it. */
const SPOKEN_VERSIONS = [...LEGACY_VERSIONS, '2024-11-05']

export function initializingClient({ message }: McpRequest): ClientProfile {
  const { params } = message as RpcRequest
  const asked = params?.get('protocolVersion')?.string()
  const version = SPOKEN_VERSIONS.find((spoken) => spoken === asked) ?? SPOKEN_VERSIONS[0]
  return profileOf(params?.get('capabilities'), params?.get('clientInfo'), version)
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
