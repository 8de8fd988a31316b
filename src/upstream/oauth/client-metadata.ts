/** How the gateway describes itself as an OAuth client, when it registers and in its client ID metadata document. */

/** A client that is known beforehand needs a redirect URL that is too. */
export const FIXED_REDIRECT_URL = 'http://127.0.0.1:8788/callback'
/** Where a login that began in the portal comes back. */
export const PORTAL_REDIRECT_PATH = '/login-callback'
export const CLIENT_DOCUMENT_PATH = '/oauth-client.json'

interface ClientMetadata {
  client_name: string
  redirect_uris: string[]
  grant_types: string[]
  response_types: string[]
  token_endpoint_auth_method: string
}

export const clientMetadata = (redirect_uris: string[], token_endpoint_auth_method: string): ClientMetadata => ({
  client_name: 'sablegw',
  redirect_uris,
  grant_types: ['authorization_code', 'refresh_token'],
  response_types: ['code'],
  token_endpoint_auth_method,
})

/** Its own URL is the client's id. */
export const clientDocument = (publicUrl: string): ClientMetadata & { client_id: string } => ({
  client_id: publicUrl + CLIENT_DOCUMENT_PATH,
  ...clientMetadata([publicUrl + PORTAL_REDIRECT_PATH, FIXED_REDIRECT_URL], 'none'),
})
