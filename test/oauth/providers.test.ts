// Authorization servers with the habits that their own documentation describes.
import { expect, test } from 'vitest'
import { loginToServer } from '../../src/admin/servers/login.ts'
import { clientDocument } from '../../src/upstream/oauth/client-metadata.ts'
import { startGateway } from '../gateway/fixture.ts'
import { protect } from './quirky-authority.ts'

async function start(options?) {
  const site = await startGateway()
  const authority = await protect(site.upstream, options)
  async function logIn(input = {}, more = {}) {
    let asked: URLSearchParams
    const browser = {
      listen: async (known) => known ?? 'http://127.0.0.1:1/callback',
      async visit(url) {
        asked = url.searchParams
        return new URLSearchParams({ ...authority.consent(url), ...more })
      },
    }
    await loginToServer({ store: site.store, actor: 'test', isLocal: true }, { id: 'demo', ...input }, browser)
    return Object.fromEntries(asked)
  }
  /** A call after the access token has expired. */
  async function callLater() {
    authority.tokens.clear()
    const { code, receipt } = await site.agent.call('echo')
    return code ?? receipt.status
  }
  return { ...site, store: site.store, authority, logIn, callLater }
}

test('Entra ID is refused until its issuer and PKCE are vouched for, which is then remembered', async () => {
  const { authority, logIn, callLater } = await start()
  const issuer = 'https://login.test/{tenantid}/v2.0'
  const iss = issuer.replace('{tenantid}', '9188040d-6c67-4c5b-b112-36a304b66dad')
  Object.assign(authority.metadata, {
    issuer,
    code_challenge_methods_supported: undefined,
    registration_endpoint: undefined,
  })
  authority.refuseToken = (form) => form.has('resource') && [400, { error: 'invalid_target' }]
  const overrides = { client_id: 'app', assume_pkce: true, issuer }
  await expect(logIn({ client_id: 'app' })).rejects.toThrow(`(--assume-pkce --issuer '${issuer}')`)
  await expect(logIn({ ...overrides, issuer: 'https://other.test' })).rejects.toThrow('names another issuer')
  await expect(logIn(overrides)).rejects.toThrow('--omit-resource')
  await expect(logIn({ ...overrides, omit_resource: true }, { iss: 'https://other.test' })).rejects.toThrow('issuer')
  await logIn({ ...overrides, omit_resource: true }, { iss })
  expect(await callLater()).toBe('ok')
  expect(await logIn()).toMatchObject({ client_id: 'app', code_challenge_method: 'S256' })
})

test.each([
  ['says so', ['client_secret_post']],
  ['lists other methods too', ['none', 'client_secret_basic', 'client_secret_post']],
  ['lists none', undefined],
])(
  'one that takes only client_secret_post, and %s, works with a registered client and a given one',
  async (_name, methods) => {
    const { authority, logIn, callLater } = await start()
    authority.metadata.token_endpoint_auth_methods_supported = methods
    authority.register = ({ token_endpoint_auth_method: method, ...client }) =>
      method === 'client_secret_post'
        ? [201, { ...client, client_id: 'registered', client_secret: 'secret' }]
        : [400, { error: 'invalid_client_metadata' }]
    authority.refuseToken = (form) => form.get('client_secret') !== 'secret' && [401, { error: 'invalid_client' }]
    for (const input of [{}, { client_id: 'by-hand', client_secret: 'secret' }]) {
      await logIn(input)
      expect(await callLater()).toBe('ok')
    }
  },
)

test("a client's secret is not shown to another authorization server that takes the same name", async () => {
  const { authority, logIn } = await start()
  await logIn({ client_id: 'by-hand', client_secret: 'secret' })
  authority.metadata.token_endpoint += '?elsewhere'
  let isRegistered = false
  authority.register = () => {
    isRegistered = true
    return [403, {}]
  }
  await expect(logIn()).rejects.toThrow('refused to register')
  expect(isRegistered).toBe(true)
})

test('Google, which gives a refresh token only for access_type=offline, is asked so', async () => {
  const { authority, logIn, callLater } = await start()
  authority.isOffline = (query) => query.get('access_type') === 'offline' && query.get('prompt') === 'consent'
  await logIn()
  expect(await callLater()).toBe('ok')
})

test("GitHub's bad_refresh_token, which comes with a 200, calls for a new login", async () => {
  const { authority, logIn, callLater } = await start()
  await logIn()
  authority.refuseToken = () => [200, { error: 'bad_refresh_token' }]
  expect(await callLater()).toBe('upstream_auth')
})

test('a server that challenges only on tools/call can be logged in to, and no tool of its own is called', async () => {
  const { upstream, logIn, callLater } = await start({ guards: (message) => message?.method === 'tools/call' })
  expect(await logIn()).toMatchObject({ scope: 'calls' })
  expect(upstream.calls().map(({ message }) => message.params.name)).toEqual(['sablegw-login-check'])
  expect(await callLater()).toBe('ok')
})

test('so can one that challenges for some tools alone, once an agent has met that', async () => {
  const { agent, logIn, callLater } = await start({ guards: (message) => message?.params?.name === 'echo' })
  expect((await agent.call('echo')).text).toContain('sablegw servers login demo')
  await expect.poll(logIn).toMatchObject({ scope: 'calls' })
  expect(await callLater()).toBe('ok')
})

test("one that wants a client ID metadata document gets the gateway's, or one that the operator published", async () => {
  const { authority, logIn, store } = await start()
  Object.assign(authority.metadata, { registration_endpoint: undefined, client_id_metadata_document_supported: true })
  await expect(logIn()).rejects.toThrow(/client ID metadata document.*--client-id/)
  await store.settings.set('public_url', 'https://gateway.test')
  const { client_id, redirect_uri } = await logIn()
  expect(clientDocument('https://gateway.test')).toMatchObject({
    client_id,
    redirect_uris: expect.arrayContaining([redirect_uri]),
  })
  expect((await logIn({ client_id: 'https://mine.test/client.json' })).client_id).toBe('https://mine.test/client.json')
})
