import { createHash } from 'node:crypto'
import { Browser } from './browser.ts'

export const REDIRECT = 'http://127.0.0.1:1/callback'
const VERIFIER = 'v'.repeat(43)

const given = (fields: object) => new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== undefined))

/** Takes each step of the flow by hand, so that a test can get any one of them wrong. */
export function oauthClient(api) {
  const browser = new Browser()

  async function post(endpoint: string, body: URLSearchParams | string, headers = {}) {
    const response = await fetch(`${api.url}/oauth/${endpoint}`, { method: 'POST', body, headers })
    return { status: response.status, ...(await response.json().catch(() => ({}))) }
  }

  const client = {
    browser,
    id: undefined as string | undefined,

    async register(fields = {}) {
      const metadata = { client_name: 'Editor', redirect_uris: [REDIRECT], token_endpoint_auth_method: 'none' }
      const answer = await post('register', JSON.stringify({ ...metadata, ...fields }), {
        'content-type': 'application/json',
      })
      client.id = answer.client_id
      return answer
    },

    authorizeUrl: (fields = {}) =>
      `${api.url}/oauth/authorize?${given({
        client_id: client.id,
        redirect_uri: REDIRECT,
        response_type: 'code',
        state: 'the-state',
        code_challenge: createHash('sha256').update(VERIFIER).digest('base64url'),
        code_challenge_method: 'S256',
        resource: `${api.url}/v1/mcp/servers/mock`,
        ...fields,
      })}`,

    /** Gives a function that asks what the consent page would. */
    async ask(fields = {}) {
      if (!client.id) await client.register()
      const consent = await browser.next(client.authorizeUrl(fields))
      return async (step: string, { token = api.token, choices = {}, from = browser } = {}) => {
        const init = step === 'request' ? {} : { method: 'POST', body: JSON.stringify(choices) }
        const response = await from.fetch(`${consent}/${step}`, {
          ...init,
          headers: { authorization: `Bearer ${token}` },
        })
        return { status: response.status, body: await response.json() }
      }
    },

    /** The parameters that come back to the client. */
    async authorize(fields = {}, options = {}, step = 'allow') {
      const { body } = await (await client.ask(fields))(step, options)
      if (!body.redirect_to) throw new Error(JSON.stringify(body))
      return Object.fromEntries((await browser.next(body.redirect_to)).searchParams)
    },

    exchange: (code: string, fields = {}) =>
      post(
        'token',
        given({
          grant_type: 'authorization_code',
          client_id: client.id,
          code,
          code_verifier: VERIFIER,
          redirect_uri: REDIRECT,
          ...fields,
        }),
      ),
    refresh: (refresh_token: string, fields = {}) =>
      post('token', given({ grant_type: 'refresh_token', client_id: client.id, refresh_token, ...fields })),
    revoke: (token: string) => post('revoke', given({ client_id: client.id, token })),
    connect: async (fields = {}, options = {}) => client.exchange((await client.authorize(fields, options)).code),
  }
  return client
}
