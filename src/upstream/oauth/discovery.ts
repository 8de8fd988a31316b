import {
  type AuthorizationServerMetadata,
  checkResourceAllowed,
  discoverOAuthServerInfo,
  extractWWWAuthenticateParams,
} from '@modelcontextprotocol/client'
import { checkUrl } from '../address/guard.ts'
import { FetchFailed, guardedFetch, type Site } from './guarded-fetch.ts'

export interface Discovery {
  /** Whether the server turned away a request without a token. */
  demandsLogin: boolean
  resource: string
  scope: string | undefined
  metadata: AuthorizationServerMetadata
}

/** Finds a server's authorization server. Throws what `explainLoginFailure` can explain. */
export async function discover(site: Site): Promise<Discovery> {
  const {
    url,
    headers: { authorization: _, ...headers },
  } = site.target
  const fetchFn = guardedFetch(site)
  const challenge = await fetchFn(url, {
    method: 'POST',
    headers: { ...headers, 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
    body: '{"jsonrpc":"2.0","id":0,"method":"ping"}',
  })
  const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(challenge)
  // The query may hold a credential, and the resource's name is shown to the browser and the authorization server.
  const address = url.replace(/[?#].*/s, '')
  const found = await discoverOAuthServerInfo(address, { resourceMetadataUrl, fetchFn })
  const { resourceMetadata, authorizationServerMetadata: metadata } = found

  if (!metadata) throw new Error('it publishes no OAuth metadata, so it may want an API key (--auth-header-env)')
  if (!metadata.code_challenge_methods_supported?.includes('S256')) {
    throw new Error('its authorization server does not offer PKCE with S256')
  }
  const resource = resourceMetadata?.resource ?? address
  if (!checkResourceAllowed({ requestedResource: address, configuredResource: resource })) {
    throw new Error('its metadata asks for a token that is meant for another server')
  }
  // The first is opened by a browser, and neither is dialled before the person has done their part.
  for (const endpoint of [new URL(metadata.authorization_endpoint), new URL(metadata.token_endpoint)]) {
    await checkUrl(endpoint, site.server.allow_private, site.network).catch((error) => {
      throw new FetchFailed(endpoint.host, error)
    })
  }
  const demandsLogin = challenge.status === 401
  return { demandsLogin, resource, metadata, scope: scope ?? resourceMetadata?.scopes_supported?.join(' ') }
}
