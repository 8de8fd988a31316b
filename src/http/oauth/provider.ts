/** oidc-provider, cut down to what the MCP authorization specification asks of an authorization server. */

import { generateKeyPairSync } from 'node:crypto'
import Provider, { type Configuration, errors, type JWK, type KoaContextWithOIDC } from 'oidc-provider'
import { isConsentLive } from '../../admin/sign-in/consent.ts'
import { isLoopbackName, mcpPathOf, OAUTH_SCOPE, publicUrlFor } from '../../gateway/keys/access-tokens.ts'
import type { Collection } from '../../store/documents.ts'
import { newSecret } from '../../store/ids.ts'
import type { Store } from '../../store/store.ts'
import type { Network } from '../../upstream/address/network.ts'
import { fetchThroughGuard } from '../../upstream/oauth/guarded-fetch.ts'
import { perMinute } from '../per-minute.ts'
import { LIMITS, tooMany } from './limits.ts'
import { adapterFor, isOfAllowedClient, newClientId } from './storage.ts'

const DAY = 86_400
const SECONDS_TO_LIVE = {
  Interaction: 900,
  AuthorizationCode: 60,
  AccessToken: 3600,
  /** Each refresh gives a new one, so this is how long a client may be idle. */
  RefreshToken: 30 * DAY,
  /** The key's own expiry is the one that counts. */
  Grant: 3650 * DAY,
  Session: 1,
}

const ROUTES = {
  authorization: '/oauth/authorize',
  token: '/oauth/token',
  registration: '/oauth/register',
  revocation: '/oauth/revoke',
  jwks: '/oauth/jwks',
}
const SCOPES = [OAUTH_SCOPE, 'offline_access']
const GRANT_TYPES = ['authorization_code', 'refresh_token']

interface ServerKeys {
  cookies: string
  /** The library wants one, though no token is signed: they are all opaque. */
  signing: JWK
}

const SERVER_KEYS: Collection<ServerKeys> = { name: 'oauth-server', sealed: true }

const newServerKeys = (): ServerKeys => ({
  cookies: newSecret(''),
  signing: generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ format: 'jwk' }),
})

/** A browser's own scheme, or one with a web address inside, would pass on the consent page for an app on the device. */
const OPENS_A_SITE =
  /^(x-safari|microsoft-edge|googlechrome|firefox|opera|brave|intent:|web\+|ftp:|wss?:)|^(?!https?:).*https?(:|%3a)/i

/** Many clients say nothing of their kind, or ask for scopes and grants that they have seen elsewhere. */
function fitMetadata(metadata: Record<string, unknown>): void {
  const { grant_types: grants, redirect_uris: uris } = metadata
  if (Array.isArray(uris) && uris.some((uri) => OPENS_A_SITE.test(URL.parse(String(uri))?.href ?? ''))) {
    throw new errors.InvalidClientMetadata('redirect_uris must not open a web page by a scheme other than https')
  }
  Object.assign(metadata, {
    // A native client's redirects are the specification's: https, loopback on any port, or a scheme of its own.
    application_type: 'native',
    scope: undefined,
    sector_identifier_uri: undefined,
    id_token_signed_response_alg: 'ES256',
    grant_types: Array.isArray(grants) ? grants.filter((grant) => GRANT_TYPES.includes(grant)) : grants,
  })
}

function resourceRules(issuer: string): NonNullable<Configuration['features']>['resourceIndicators'] {
  return {
    enabled: true,
    // Clients of the 2025-03-26 revision name none.
    defaultResource: (_ctx, _client, oneOf) => oneOf ?? `${issuer}/v1/mcp`,
    useGrantedResource: () => true,
    getResourceServerInfo(ctx, resource) {
      const ours = publicUrlFor(issuer, URL.parse(resource)?.host) + mcpPathOf(resource)
      if (Array.isArray(ctx.oidc.params?.resource) || resource.replace(/\/$/, '') !== ours) {
        throw new errors.InvalidTarget(`the resource must be one MCP URL under ${issuer}/v1/mcp`)
      }
      return { scope: OAUTH_SCOPE, accessTokenFormat: 'opaque' }
    },
  }
}

function showError(ctx: KoaContextWithOIDC, description: string | undefined): void {
  ctx.type = 'text/plain'
  ctx.set('x-content-type-options', 'nosniff')
  ctx.body = `sablegw cannot connect this client: ${description ?? 'something failed'}.\nStart again from the client.\n`
}

function configuration(store: Store, issuer: string, keys: ServerKeys, network: Network | undefined): Configuration {
  const countFetch = perMinute(LIMITS.documentFetchesPerMinute, () => tooMany('client documents to fetch'))
  const countAuthorization = perMinute(LIMITS.authorizationsPerMinute, () => tooMany('sign-ins'))
  const guarded = fetchThroughGuard({ allowPrivate: false, network })
  return {
    adapter: (model) => adapterFor(store, model),
    routes: ROUTES,
    ttl: SECONDS_TO_LIVE,
    jwks: { keys: [keys.signing] },
    cookies: {
      keys: [keys.cookies],
      names: { session: 'sablegw-oauth', interaction: 'sablegw-consent', resume: 'sablegw-resume' },
    },
    scopes: SCOPES,
    responseTypes: ['code'],
    pkce: { required: () => true },
    clientAuthMethods: ['none', 'client_secret_basic', 'client_secret_post', 'private_key_jwt'],
    clientDefaults: { grant_types: GRANT_TYPES },
    extraClientMetadata: { properties: ['scope'], validator: (_ctx, _name, _value, metadata) => fitMetadata(metadata) },
    // These endpoints read no cookie, so another origin gains nothing by calling them.
    clientBasedCORS: () => true,
    features: {
      devInteractions: { enabled: false },
      dPoP: { enabled: false },
      pushedAuthorizationRequests: { enabled: false },
      rpInitiatedLogout: { enabled: false },
      userinfo: { enabled: false },
      registration: { enabled: true, idFactory: newClientId, issueRegistrationAccessToken: false },
      clientIdMetadataDocument: { enabled: true, ack: 'draft-03' },
      revocation: { enabled: true, allowedPolicy: (_ctx, client, token) => token.clientId === client.clientId },
      resourceIndicators: resourceRules(issuer),
    },
    // Asked for every request, before anything is stored. The scopes are the same whatever the client asks for.
    extraParams: {
      scope(ctx) {
        countAuthorization()
        Object.assign(ctx.oidc.params as object, { scope: SCOPES.join(' ') })
      },
    },
    interactions: { url: (_ctx, { uid }) => `${issuer}/v1/consents/${uid}` },
    findAccount: async (_ctx, keyId) =>
      (await isConsentLive(store, keyId)) ? { accountId: keyId, claims: () => ({ sub: keyId }) } : undefined,
    expiresWithSession: () => false,
    issueRefreshToken: (_ctx, client) => client.grantTypeAllowed('refresh_token'),
    rotateRefreshToken: true,
    revokeGrantPolicy: () => true,
    renderError: (ctx, out) => showError(ctx, out.error_description),
    async fetch(url, { headers, signal } = {}) {
      // Strangers must not be able to use up the fetches that a connected client's refresh needs.
      if (!(await isOfAllowedClient(store, String(url)))) countFetch()
      return guarded(String(url), { headers, signal })
    },
  }
}

/** Anyone can register a client, so sending a refused request on to its address would be an open redirect (RFC 9700, 4.11.2). */
async function keepErrorsHere(ctx: KoaContextWithOIDC, next: () => Promise<void>): Promise<void> {
  // An answer may leave only as a redirect, never as a form that posts itself.
  if (ctx.query.response_mode) ctx.query = { ...ctx.query, response_mode: 'query' }
  await next()
  const target = ctx.oidc?.route === 'authorization' ? URL.parse(ctx.response.get('location')) : null
  const isError = target && /[?#&]error=/.test(target.href)
  if (!isError || (target.protocol === 'http:' && isLoopbackName(target.hostname))) return
  ctx.remove('location')
  ctx.status = 400
  showError(ctx, target.searchParams.get('error_description') ?? undefined)
}

export interface ProviderOptions {
  store: Store
  issuer: string
  network?: Network
  onFault(error: unknown): void
}

export async function createProvider({ store, issuer, network, onFault }: ProviderOptions): Promise<Provider> {
  const stored = store.documents(SERVER_KEYS)
  const keys = (await stored.get('keys')) ?? (await stored.update('keys', (current) => current ?? newServerKeys()))
  const provider = new Provider(issuer, configuration(store, issuer, keys, network))
  // The routes set the forwarding headers themselves, from the issuer.
  provider.proxy = true
  provider.use(keepErrorsHere)
  provider.on('server_error', (_ctx, error) => onFault(error))
  return provider
}
