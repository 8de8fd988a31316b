import { randomBytes } from 'node:crypto'
import {
  exchangeAuthorization,
  InsecureTokenEndpointError,
  IssuerMismatchError,
  type OAuthClientInformationMixed,
  OAuthError,
  RegistrationRejectedError,
  registerClient,
  startAuthorization,
  validateAuthorizationResponseIssuer,
} from '@modelcontextprotocol/client'
import { causeOf } from '../failures.ts'
import type { Discovery } from './discovery.ts'
import { FetchFailed, guardedFetch, type Site } from './guarded-fetch.ts'
import { joinScopes, type Login, tokensFrom } from './login-state.ts'

const USE_OWN_CLIENT = 'register a client with it yourself and pass --client-id'

export interface AuthorizationRequest {
  redirectUrl: string
  scope: string | undefined
  /** Without one, a client is registered. */
  client: OAuthClientInformationMixed | undefined
  /** Sends the person to `url`, and gives the query of the redirect that bears this `state`. */
  visit(url: URL, state: string): Promise<URLSearchParams>
}

/** The authorization code flow with PKCE. */
export async function authorize(
  site: Site,
  { metadata, resource }: Discovery,
  request: AuthorizationRequest,
): Promise<Login> {
  const { redirectUrl } = request
  const { issuer } = metadata
  const fetchFn = guardedFetch(site)
  const offline = request.scope && metadata.scopes_supported?.includes('offline_access') ? 'offline_access' : undefined
  const scope = joinScopes(request.scope, offline)

  if (!request.client && !metadata.registration_endpoint) {
    throw new Error(`its authorization server does not register clients; ${USE_OWN_CLIENT}`)
  }
  const clientMetadata = {
    client_name: 'sablegw',
    application_type: 'native',
    redirect_uris: [redirectUrl],
    grant_types: ['authorization_code', 'refresh_token'],
    response_types: ['code'],
    token_endpoint_auth_method: authMethodAmong(metadata.token_endpoint_auth_methods_supported),
  }
  const client = request.client ?? (await registerClient(issuer, { metadata, clientMetadata, scope, fetchFn }))

  const state = randomBytes(24).toString('base64url')
  const common = { metadata, clientInformation: client, resource }
  const { authorizationUrl, codeVerifier } = await startAuthorization(issuer, { ...common, redirectUrl, scope, state })
  const answer = await request.visit(authorizationUrl, state)

  const iss = answer.get('iss') ?? undefined
  const authorizationCode = answer.get('code')
  if (!authorizationCode) {
    validateAuthorizationResponseIssuer({ iss, expectedIssuer: issuer, issParameterSupported: false })
    throw new OAuthError(answer.get('error') ?? 'no code', '')
  }
  const grant = { authorizationCode, iss, codeVerifier, redirectUri: redirectUrl }
  const tokens = tokensFrom(await exchangeAuthorization(issuer, { ...common, ...grant, fetchFn }))
  const { origin } = new URL(site.target.url)
  return { origin, resource, metadata, client, scope, tokens, redirectUrl: request.client && redirectUrl }
}

const authMethodAmong = (supported: string[] = ['none']): string | undefined =>
  ['none', 'client_secret_basic', 'client_secret_post'].find((method) => supported.includes(method))

/** A clause for the operator. An authorization server's own description is left out, since it may quote a secret. */
export function explainLoginFailure(error: Error): string {
  if (error instanceof FetchFailed) return `${error.host} cannot be reached: ${causeOf(error.cause as Error)}`
  if (error instanceof IssuerMismatchError) return 'the answer does not name the issuer that was expected'
  if (error instanceof InsecureTokenEndpointError) return 'its token endpoint needs https'
  if (error instanceof RegistrationRejectedError) {
    return `its authorization server refused to register a client (HTTP ${error.status}); ${USE_OWN_CLIENT}`
  }
  if (error instanceof OAuthError) return `its authorization server answered "${error.code.slice(0, 64)}"`
  if (error instanceof SyntaxError || error.name === 'ZodError')
    return 'its authorization server sent a malformed answer'
  return error.message.replace(/\.$/, '')
}
