import { Refusal } from '../../policy/refusal.ts'
import { VERSION } from '../../version.ts'
import {
  CAPABILITIES_META,
  LEGACY_VERSIONS,
  META_PREFIX,
  MODERN_VERSION,
  SESSION_HEADER,
  VERSION_HEADER,
  VERSION_META,
} from '../../wire/mcp.ts'
import type { Failed, OutgoingRequest } from '../route.ts'
import type { HeaderMap } from '../transport.ts'
import type { Upstream } from '../upstream.ts'
import { type ClientIdentity, ownRequest, resultOf } from './listing.ts'

export const GATEWAY_INFO: { name: string; version: string } = { name: 'sablegw', version: VERSION }

const MODERN_META = JSON.stringify({
  [VERSION_META]: MODERN_VERSION,
  [CAPABILITIES_META]: {},
  [`${META_PREFIX}clientInfo`]: GATEWAY_INFO,
})

/** How the gateway opens a session of its own. */
export const ownInitialize = (keyId: string): OutgoingRequest =>
  ownRequest({ keyId, headers: {} }, 'initialize', {
    protocolVersion: `"${LEGACY_VERSIONS[0]}"`,
    capabilities: '{}',
    clientInfo: JSON.stringify(GATEWAY_INFO),
  })

/** Meets a server of either era as a client with no capabilities. Gives what further questions need, or the failure. */
export async function handshake(upstream: Upstream, keyId: string): Promise<ClientIdentity | Failed> {
  const opening = await upstream.ask(ownInitialize(keyId)).outcome
  const result = resultOf(upstream.server, 'initialize', opening)
  if (result instanceof Refusal) {
    const modern = { keyId, headers: { [VERSION_HEADER]: MODERN_VERSION }, meta: MODERN_META }
    const wasUnderstood = opening.response !== undefined || opening.status === 400
    const discovery = wasUnderstood ? await upstream.ask(ownRequest(modern, 'server/discover')).outcome : undefined
    return discovery?.response?.member === 'result' ? modern : { ...opening, failure: result }
  }
  const version = result.get('protocolVersion')?.string()
  const session = opening.headers[SESSION_HEADER]
  const headers: HeaderMap = {
    ...(version && /^[\d-]{10}$/.test(version) && { [VERSION_HEADER]: version }),
    ...(session && { [SESSION_HEADER]: session }),
  }
  await upstream.tell(headers, keyId, '{"jsonrpc":"2.0","method":"notifications/initialized"}')
  return { keyId, headers }
}

/** Frees the session at the server, if there is one. */
export async function endSession(upstream: Upstream, { keyId, headers }: ClientIdentity): Promise<void> {
  if (!headers[SESSION_HEADER]) return
  await upstream.ask({
    method: 'DELETE',
    headers,
    message: undefined,
    id: undefined,
    edits: [],
    keyId,
    listening: false,
  }).outcome
}
