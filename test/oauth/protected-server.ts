import { generateKeyPairSync } from 'node:crypto'
import Provider from 'oidc-provider'
import { serveOnLoopback } from '../support/loopback.ts'
import { startUpstream, text } from '../support/upstream.ts'

export const OWN_CLIENT = { client_id: 'by-hand', client_secret: 'a-secret-of-the-client' }
const SIGNING_KEY = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' })

/** An MCP server that takes only the tokens of a real authorization server, which rotates refresh tokens. */
export async function startProtectedServer({ redirectUrl = 'http://127.0.0.1/callback' } = {}) {
  const mcp = await startUpstream(['whoami', 'other'])
  const state = {
    tokenSeconds: 3600,
    isDown: false,
    refreshes: 0,
    secrets: [] as string[],
    beforeToken: async () => {},
  }
  const authority = await serveOnLoopback(async (request, response) => {
    if (request.url === '/resource') {
      const metadata = { resource: mcp.url, authorization_servers: [issuer], scopes_supported: ['mcp'] }
      return response.end(JSON.stringify(metadata))
    }
    if (request.url.startsWith('/interaction/')) return consent(request, response)
    if (request.url === '/token') await state.beforeToken()
    return state.isDown ? response.writeHead(503).end() : serveOidc(request, response)
  })

  const issuer = new URL(authority.url).origin
  const provider = new Provider(issuer, {
    clients: [{ ...OWN_CLIENT, redirect_uris: [redirectUrl], grant_types: ['authorization_code', 'refresh_token'] }],
    jwks: { keys: [SIGNING_KEY] },
    cookies: { keys: ['test'] },
    scopes: ['openid', 'offline_access', 'mcp', 'more'],
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    rotateRefreshToken: true,
    ttl: { AccessToken: () => state.tokenSeconds, RefreshToken: 3600, Grant: 3600, Interaction: 600, Session: 600 },
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: (_, audience) => ({ scope: 'mcp more', audience, accessTokenFormat: 'opaque' }),
      },
    },
  })
  const serveOidc = provider.callback()
  const grants = []
  provider.on('grant.success', ({ oidc, body }) => {
    if (oidc.params.grant_type === 'refresh_token') state.refreshes++
    state.secrets.push(body.access_token, body.refresh_token)
  })

  async function consent(request, response) {
    const { params } = await provider.interactionDetails(request, response)
    const grant = new provider.Grant({ accountId: 'owner', clientId: params.client_id })
    grant.addOIDCScope(params.scope)
    grant.addResourceScope(params.resource, params.scope)
    grants.push(grant)
    const result = { login: { accountId: 'owner' }, consent: { grantId: await grant.save() } }
    await provider.interactionFinished(request, response, result)
  }

  const tokenOf = (seen) =>
    provider.AccessToken.find(seen.headers.authorization?.replace('Bearer ', '') ?? '', { ignoreExpiration: false })
  const usual = {
    ...mcp.on,
    ping: (seen) => seen.reply({}),
    'tools/call': (seen, token) => {
      const challenge = { 'www-authenticate': 'Bearer error="insufficient_scope", scope="more"' }
      if (seen.message.params.name === 'other' && !token.scopes.has('more')) seen.send(403, '', challenge)
      else seen.reply(text(`${token.accountId} with ${seen.headers.authorization}`))
    },
  }
  for (const [method, handler] of Object.entries(usual)) {
    mcp.on[method] = async (seen) => {
      const token = await tokenOf(seen)
      if (token?.aud === mcp.url) handler(seen, token)
      else seen.send(401, '', { 'www-authenticate': `Bearer resource_metadata="${issuer}/resource"` })
    }
  }

  async function revokeAccessTokens() {
    for (const secret of state.secrets) await (await provider.AccessToken.find(secret))?.destroy()
  }

  return Object.assign(state, {
    mcp,
    url: mcp.url,
    revokeAccessTokens,
    revokeGrants: () => Promise.all([revokeAccessTokens(), ...grants.map((grant) => grant.destroy())]),
    stop() {
      mcp.stop()
      authority.stop()
    },
  })
}

/** Follows the authorization server's redirects as a browser would, and gives the address that it is sent back to. */
async function browse(start: string) {
  const cookies = new Map()
  let url = new URL(start)
  while (url.origin === new URL(start).origin) {
    const response = await fetch(url, { redirect: 'manual', headers: { cookie: [...cookies.values()].join('; ') } })
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split('=')[0], cookie.split(';')[0])
    if (!response.headers.has('location')) throw new Error(await response.text())
    url = new URL(response.headers.get('location'), url)
  }
  return url
}

/** Runs `servers login`. By default the browser is on the same machine. */
export async function logIn(home, name, { args = [], env = {}, finish = (url, _running) => fetch(url) } = {}) {
  const running = home.start(['servers', 'login', name, ...args], { env })
  const [address] = await running.waitFor(/http:\S+code_challenge\S+(?=\n)/)
  await finish(await browse(address), running)
  return { ...(await running.exited), address: new URL(address) }
}
