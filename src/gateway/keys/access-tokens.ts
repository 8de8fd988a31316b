/** The MCP URLs as OAuth protected resources. A token stands for an ordinary key, at one of those URLs, for a while. */
import type { Collection } from '../../store/documents.ts'
import { hashSecret } from '../../store/ids.ts'
import type { Store } from '../../store/store.ts'

export const OAUTH_SCOPE = 'mcp'
export const RESOURCE_METADATA_PATH = '/.well-known/oauth-protected-resource'

/** Among what the authorization server stores for a token. */
interface StoredAccessToken {
  /** The key's id. */
  accountId: string
  /** The resource's URL. */
  aud: string
  /** In seconds. */
  exp: number
}

/** By the token's hash. */
export const ACCESS_TOKENS: Collection<StoredAccessToken> = { name: 'oauth-access-tokens' }

export interface AccessToken {
  keyId: string
  expiresAt: number
  /** The only path that it opens, with no slash at the end. */
  path: string
}

const MCP_PATH = /\/v1\/mcp(\/search|\/servers\/[\w-]{1,64})?(?=\/?$)/

/** The MCP path that a URL or path ends in, if it ends in one. */
export const mcpPathOf = (resource: string): string | undefined => MCP_PATH.exec(resource)?.[0]

/** The answer may be kept until it expires: revoking a token revokes its key. */
export async function findAccessToken(store: Store, token: string): Promise<AccessToken | undefined> {
  if (!/^[\w-]{43}$/.test(token)) return undefined
  const stored = await store.documents(ACCESS_TOKENS).get(hashSecret(token))
  return stored && { keyId: stored.accountId, expiresAt: stored.exp * 1000, path: mcpPathOf(stored.aud) as string }
}

export const isLoopbackName = (hostname: string): boolean => ['localhost', '127.0.0.1', '[::1]'].includes(hostname)

/** The public URL as a client that sent this `Host` knows it. On one machine, it may go by another name for loopback. */
export function publicUrlFor(publicUrl: string, host = ''): string {
  const url = new URL(publicUrl)
  const asked = URL.parse(`${url.protocol}//${host}`)
  const isAlias = asked?.port === url.port && isLoopbackName(asked.hostname) && isLoopbackName(url.hostname)
  return isAlias ? publicUrl.replace(url.host, asked.host) : publicUrl
}

/** The `WWW-Authenticate` of a 401, which leads a client to the authorization server (RFC 9728, section 5.1). */
export function bearerChallenge(
  publicUrl: string,
  host: string | undefined,
  path: string,
  wasPresented = false,
): string {
  const metadata = publicUrlFor(publicUrl, host) + RESOURCE_METADATA_PATH + (mcpPathOf(path) ?? '')
  return `Bearer resource_metadata="${metadata}", scope="${OAUTH_SCOPE}"${wasPresented ? ', error="invalid_token"' : ''}`
}
