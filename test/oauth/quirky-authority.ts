import { createHash } from 'node:crypto'
import { onTestFinished } from 'vitest'
import { serveOnLoopback } from '../support/loopback.ts'
import { text } from '../support/upstream.ts'

/**
 * Puts a mock server behind a small authorization server, which a test can give the habits of a real one. A token
 * names whoever consented, and the server's tool answers with that name.
 */
export async function protect(upstream, { guards = (_message) => true } = {}) {
  const codes = new Map<string, { who: string; query: URLSearchParams }>()
  const { url, stop } = await serveOnLoopback(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString()
    const answer = (status, json) => response.writeHead(status).end(JSON.stringify(json))
    if (request.url === '/resource') return answer(200, { resource: upstream.url, authorization_servers: [origin] })
    if (request.url === '/.well-known/oauth-authorization-server') return answer(200, authority.metadata)
    if (request.url === '/register') return answer(...authority.register(JSON.parse(body)))
    if (request.url !== '/token') return answer(404, {})
    const form = new URLSearchParams(body)
    const refusal = authority.refuseToken(form, request.headers)
    if (refusal) return answer(...refusal)
    const { who, query } = codes.get(form.get('code') ?? form.get('refresh_token').replace('refresh-', ''))
    const challenge = createHash('sha256')
      .update(form.get('code_verifier') ?? '')
      .digest('base64url')
    if (form.has('code') && challenge !== query.get('code_challenge')) return answer(400, { error: 'invalid_grant' })
    const access_token = `${who}.access-token.${authority.tokens.size}.${Math.random()}`
    authority.tokens.add(access_token)
    const refresh_token = authority.isOffline(query) ? `refresh-${query.get('state')}` : undefined
    answer(200, { access_token, refresh_token, token_type: 'Bearer' })
  })
  onTestFinished(stop)
  const { origin } = new URL(url)

  const authority = {
    tokens: new Set<string>(),
    metadata: {
      issuer: origin,
      authorization_endpoint: `${origin}/authorize`,
      token_endpoint: `${origin}/token`,
      registration_endpoint: `${origin}/register`,
      response_types_supported: ['code'],
      code_challenge_methods_supported: ['S256'],
    },
    register: (client) => [201, { ...client, client_id: 'registered' }],
    refuseToken: (_form, _headers) => undefined,
    isOffline: (_query) => true,
    /** What a browser would be sent back with. */
    consent(address, who = 'owner') {
      const query = new URL(address).searchParams
      const state = query.get('state')
      codes.set(state, { who, query })
      return { state, code: state }
    },
  }

  const tokenOf = ({ headers }) => headers.authorization?.replace('Bearer ', '')
  upstream.on['tools/call'] = (seen) => seen.reply(text(tokenOf(seen)?.split('.')[0] ?? 'anyone'))
  for (const [method, usual] of Object.entries(upstream.on)) {
    const challenge = { 'www-authenticate': `Bearer resource_metadata="${origin}/resource", scope="calls"` }
    upstream.on[method] = (seen) =>
      guards(seen.message) && !authority.tokens.has(tokenOf(seen)) ? seen.send(401, '', challenge) : usual(seen)
  }
  return authority
}
