/** The authorization code flow with PKCE, in two halves with the person's browser between them. */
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
import { clientMetadata } from './client-metadata.ts'
import type { Discovery } from './discovery.ts'
import { FetchFailed, guardedFetch, type ProtectedServer } from './guarded-fetch.ts'
import { joinScopes, type Login, tokensFrom } from './login-state.ts'

const USE_OWN_CLIENT = 'register a client with it yourself and give its id (--client-id)'
/** In the order of preference. */
const AUTH_METHODS = ['none', 'client_secret_basic', 'client_secret_post']

export type OAuthClient = OAuthClientInformationMixed

export interface AuthorizationRequest {
  redirectUrl: string
  scope: string | undefined
  state: string
  /** Without one, a client is registered. */
  client: OAuthClient | undefined
}

/** What the second half needs of the first. It holds secrets. */
export interface PendingAuthorization extends Omit<Login, 'tokens'> {
  redirectUrl: string
  codeVerifier: string
}

/** Metadata may list a method that registration then refuses, or list none. */
async function register(
  site: ProtectedServer,
  { metadata }: Discovery,
  redirectUrl: string,
  scope?: string,
): Promise<OAuthClient> {
  const supported = metadata.token_endpoint_auth_methods_supported ?? AUTH_METHODS
  const application_type = redirectUrl.startsWith('https:') ? 'web' : 'native'
  let refusal: unknown = new Error(`its authorization server does not register clients; ${USE_OWN_CLIENT}`)
  for (const method of metadata.registration_endpoint ? AUTH_METHODS.filter((it) => supported.includes(it)) : []) {
    const request = { metadata, clientMetadata: { ...clientMetadata([redirectUrl], method), application_type }, scope }
    try {
      const client = await registerClient(metadata.issuer, { ...request, fetchFn: guardedFetch(site) })
      return { ...(client.client_secret && method !== 'none' && { token_endpoint_auth_method: method }), ...client }
    } catch (error) {
      if (!(error instanceof RegistrationRejectedError && error.status === 400)) throw error
      refusal = error
    }
  }
  throw refusal
}

export async function beginAuthorization(
  site: ProtectedServer,
  found: Discovery,
  request: AuthorizationRequest,
): Promise<{ url: URL; pending: PendingAuthorization }> {
  const { metadata, resource } = found
  const { redirectUrl, state } = request
  const hasOfflineScope = metadata.scopes_supported?.includes('offline_access')
  const scope = joinScopes(request.scope, request.scope && hasOfflineScope ? 'offline_access' : undefined)
  const client = request.client ?? (await register(site, found, redirectUrl, scope))
  const options = { metadata, clientInformation: client, resource, redirectUrl, scope, state }
  const { authorizationUrl: url, codeVerifier } = await startAuthorization(metadata.issuer, options)
  if (!hasOfflineScope) {
    // Google gives a refresh token only for these two. Others must ignore what they do not know (RFC 6749, section 3.1).
    url.searchParams.set('access_type', 'offline')
    url.searchParams.set('prompt', 'consent')
  }
  const { origin } = new URL(site.target.url)
  return { url, pending: { origin, resource, metadata, client, scope, redirectUrl, codeVerifier } }
}

/** Entra ID's issuer for many tenants is a template, and each answer names one tenant. */
function expectedIssuer(issuer: string, named: string | undefined): string {
  const tenant = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/.exec(named ?? '')?.[0]
  return tenant ? issuer.replace('{tenantid}', tenant) : issuer
}

/** `answer` is the query of the redirect, whose `state` has been checked. */
export async function finishAuthorization(
  site: ProtectedServer,
  { redirectUrl: redirectUri, codeVerifier, ...login }: PendingAuthorization,
  answer: URLSearchParams,
): Promise<Login> {
  const iss = answer.get('iss') ?? undefined
  const issuer = expectedIssuer(login.metadata.issuer, iss)
  const authorizationCode = answer.get('code')
  if (!authorizationCode) {
    validateAuthorizationResponseIssuer({ iss, expectedIssuer: issuer, issParameterSupported: false })
    throw new OAuthError(answer.get('error') ?? 'no code', '')
  }
  /** The method that works is kept in the metadata, for each refresh. */
  const exchange = async (method: string | undefined): Promise<Login> => {
    const metadata = { ...login.metadata, ...(method && { token_endpoint_auth_methods_supported: [method] }) }
    const grant = { authorizationCode, iss, codeVerifier, redirectUri, resource: login.resource }
    const options = { metadata: { ...metadata, issuer }, clientInformation: login.client, fetchFn: guardedFetch(site) }
    return { ...login, metadata, tokens: tokensFrom(await exchangeAuthorization(issuer, { ...options, ...grant })) }
  }
  const registered = 'token_endpoint_auth_method' in login.client ? login.client.token_endpoint_auth_method : undefined
  return exchange(registered).catch((error) => {
    // Many servers take a secret only in the body, whatever they publish. A refused client has spent no code.
    const isClientRefused = error instanceof OAuthError && error.code === 'invalid_client'
    if (!isClientRefused || !login.client.client_secret || registered === 'client_secret_post') throw error
    return exchange('client_secret_post')
  })
}

/** A clause for the operator. An authorization server's own description is left out, since it may quote a secret. */
export function explainLoginFailure(error: Error): string {
  if (error instanceof FetchFailed) return `${error.host} cannot be reached: ${causeOf(error.cause as Error)}`
  if (error instanceof IssuerMismatchError) return 'the answer does not name the issuer that was expected'
  if (error instanceof InsecureTokenEndpointError) return 'its token endpoint needs https'
  if (error instanceof RegistrationRejectedError) {
    return `its authorization server refused to register a client (HTTP ${error.status}); ${USE_OWN_CLIENT}`
  }
  if (error instanceof OAuthError) {
    const remedy = error.code === 'invalid_target' ? ', so it may not take a resource (--omit-resource)' : ''
    return `its authorization server answered "${error.code.slice(0, 64)}"${remedy}`
  }
  if (error instanceof SyntaxError || error.name === 'ZodError')
    return 'its authorization server sent a malformed answer'
  return error.message.replace(/\.$/, '')
}
