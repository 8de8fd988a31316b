import {
  type AuthorizationServerMetadata,
  checkResourceAllowed,
  discoverOAuthServerInfo,
  extractWWWAuthenticateParams,
} from '@modelcontextprotocol/client'
import { checkUrl } from '../address/guard.ts'
import { ClientSession } from '../client/session.ts'
import { EitherHttpTransport } from '../http/either-transport.ts'
import { HttpTransport } from '../http/transport.ts'
import type { Outcome } from '../route.ts'
import { Upstream } from '../upstream.ts'
import { FETCH_TIMEOUT_MS, FetchFailed, guardedFetch, type ProtectedServer } from './guarded-fetch.ts'

/** The checks that the operator has relaxed for one server, as Microsoft Entra ID needs. */
export interface Overrides {
  /** PKCE is used, though the metadata does not promise that it is checked. */
  assumePkce?: boolean
  /** The issuer that the metadata may name, in place of the one that it was fetched from. */
  issuer?: string
  /** The token is asked for by its scopes alone. */
  omitResource?: boolean
}

export interface Discovery {
  /** Whether the server turned away a request without a token. */
  demandsLogin: boolean
  resource: string | undefined
  scope: string | undefined
  metadata: AuthorizationServerMetadata
}

/** No server has it, so nothing runs. */
const NO_SUCH_TOOL = '"sablegw-login-check"'

/** Goes as far as it can without a token, since some servers ask for one only on `tools/call`. */
async function provokeChallenge({ server, target, network }: ProtectedServer): Promise<Outcome> {
  const { authorization: _, ...headers } = target.headers
  const limited = { ...server, timeout_ms: FETCH_TIMEOUT_MS }
  const transport = new EitherHttpTransport(new HttpTransport(limited, { ...target, headers }, network))
  const session = new ClientSession(new Upstream(limited, transport), { keyId: 'login' })
  try {
    const opened = await session.open()
    if ('failure' in opened) return opened
    const listed = await session.request('tools/list')
    return listed.status === 401 ? listed : await session.request('tools/call', { name: NO_SUCH_TOOL, arguments: '{}' })
  } finally {
    await session.close()
    await transport.close(true)
  }
}

const withoutSlash = (url: string): string => url.replace(/\/$/, '')

function checkMetadata(metadata: AuthorizationServerMetadata, fetchedFrom: string, overrides: Overrides): void {
  const { issuer, code_challenge_methods_supported: methods } = metadata
  if (methods && !methods.includes('S256')) throw new Error('its authorization server does not offer PKCE with S256')
  const doubts: [doubt: string, flag: string][] = []
  if (!methods && !overrides.assumePkce) doubts.push(['does not say that it checks PKCE', '--assume-pkce'])
  if (withoutSlash(issuer) !== withoutSlash(fetchedFrom) && issuer !== overrides.issuer) {
    // It goes into a command that a person may paste.
    const quoted = /^https?:\/\/[\w.:/{}~%-]{1,200}$/.test(issuer) ? issuer : 'URL'
    doubts.push([`names another issuer, ${quoted}`, `--issuer '${quoted}'`])
  }
  if (doubts.length === 0) return
  const [what, flags] = [doubts.map(([doubt]) => doubt).join(' and '), doubts.map(([, flag]) => flag).join(' ')]
  throw new Error(
    `its authorization server ${what}; Entra ID does so, and if you trust it you can allow that (${flags})`,
  )
}

/** Finds a server's authorization server. Throws what `explainLoginFailure` can explain. */
export async function discover(
  site: ProtectedServer,
  overrides: Overrides = {},
  knownChallenge?: string,
): Promise<Discovery> {
  const { status, headers } = await provokeChallenge(site)
  const challenge = headers['www-authenticate'] ?? knownChallenge ?? ''
  const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(
    new Response(null, { headers: { 'www-authenticate': challenge } }),
  )
  // The query may hold a credential, and the resource's name is shown to the browser and the authorization server.
  const address = site.target.url.replace(/[?#].*/s, '')
  const options = { resourceMetadataUrl, fetchFn: guardedFetch(site), skipIssuerMetadataValidation: true }
  const found = await discoverOAuthServerInfo(address, options)
  const { resourceMetadata, authorizationServerMetadata: metadata } = found

  if (!metadata) throw new Error('it publishes no OAuth metadata, so it may want an API key (--auth-header-env)')
  checkMetadata(metadata, found.authorizationServerUrl, overrides)
  const resource = overrides.omitResource ? undefined : (resourceMetadata?.resource ?? address)
  if (resource && !checkResourceAllowed({ requestedResource: address, configuredResource: resource })) {
    throw new Error('its metadata asks for a token that is meant for another server')
  }
  // The first is opened by a browser, and neither is dialled before the person has done their part.
  for (const endpoint of [new URL(metadata.authorization_endpoint), new URL(metadata.token_endpoint)]) {
    await checkUrl(endpoint, site.server.allow_private, site.network).catch((error) => {
      throw new FetchFailed(endpoint.host, error)
    })
  }
  const scopes = scope ?? resourceMetadata?.scopes_supported?.join(' ')
  return { demandsLogin: status === 401, resource, metadata, scope: scopes }
}
