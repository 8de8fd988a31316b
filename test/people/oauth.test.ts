import { beforeEach, expect, test, vi } from 'vitest'
import { LIMITS } from '../../src/http/oauth/limits.ts'
import { failure, skipHours, useApi } from '../admin/api.ts'
import { RpcCaller } from '../support/rpc.ts'
import { Browser } from './browser.ts'
import { oauthClient, REDIRECT } from './oauth-client.ts'

const api = useApi()
let client: ReturnType<typeof oauthClient>

beforeEach(async () => {
  await api.addServer()
  client = oauthClient(api)
})

const statusAt = async (path: string, token: string) =>
  (await new RpcCaller(api.url + path, token).request('ping')).status
const keys = async () => (await api.ok('GET /v1/keys')).data
const refused = (error: string, status = 400) => expect.objectContaining({ status, error })

test('a 401 leads to the metadata of the resource, and that to the authorization server', async () => {
  for (const origin of [api.url, api.url.replace('127.0.0.1', 'localhost')]) {
    for (const path of ['/v1/mcp', '/v1/mcp/servers/mock', '/v1/mcp/servers/unknown']) {
      const { status, headers } = await new RpcCaller(origin + path, '').request('ping')
      const [, metadata] = /^Bearer .*resource_metadata="(.+?)"/.exec(headers.get('www-authenticate'))
      expect(status).toBe(401)
      expect(await (await fetch(metadata)).json()).toMatchObject({
        resource: origin + path,
        authorization_servers: [api.url],
      })
    }
  }
  expect(await api.ok('GET /.well-known/oauth-authorization-server', undefined, '')).toMatchObject({
    issuer: api.url,
    code_challenge_methods_supported: ['S256'],
    grant_types_supported: ['authorization_code', 'refresh_token'],
    client_id_metadata_document_supported: true,
    authorization_response_iss_parameter_supported: true,
    revocation_endpoint: `${api.url}/oauth/revoke`,
  })
})

test('behind a proxy, every address is under the public URL, whatever the request says', async () => {
  const base = 'https://gateway.example/tools'
  await api.store.change(({ store }) => store.settings.set('public_url', base))
  const headers = { 'x-forwarded-host': 'other.example' }
  const metadata = await (await fetch(`${api.url}/.well-known/oauth-authorization-server/tools`, { headers })).json()
  expect(metadata).toMatchObject({ issuer: base, token_endpoint: `${base}/oauth/token` })
  await client.register()
  const answer = await fetch(client.authorizeUrl({ resource: `${base}/v1/mcp` }), { redirect: 'manual' })
  expect(answer.headers.get('location')).toContain(`${base}/v1/consents/`)
  for (const cookie of answer.headers.getSetCookie()) expect(cookie).toMatch(/path=\/tools\/.*secure/)
})

test("consent makes the person's key, named for the client, and its token works at that URL alone", async () => {
  const { token, id } = await api.addPerson('mia', { budget_micro_usd: 1e6 })
  const back = await client.authorize({}, { token, choices: { budget_micro_usd: 100 } })
  expect(back).toMatchObject({ state: 'the-state', iss: api.url })
  const { access_token, refresh_token } = await client.exchange(back.code)
  const [key] = await keys()
  expect(key).toMatchObject({ name: 'Editor', owner_id: id, server_names: ['mock'], client_id: client.id })

  const caller = new RpcCaller(`${api.url}/v1/mcp/servers/mock`, access_token)
  expect((await caller.call('echo')).receipt).toMatchObject({ key_id: key.id, person_id: id })
  expect((await caller.call('echo')).code).toBe('budget_exceeded')
  expect(api.upstream.calls().map(({ headers }) => headers.authorization)).toEqual([undefined])
  expect(await statusAt('/v1/mcp', access_token)).toBe(401)
  expect(await statusAt('/v1/mcp/servers/mock', refresh_token)).toBe(401)
  for (const route of ['POST /v1/keys/delegate', 'POST /v1/keys']) {
    expect((await api.send(route, { name: 'child' }, access_token)).status).toBe(401)
  }
  for (const secret of [back.code, access_token, refresh_token]) expect(api.files().includes(secret)).toBe(false)
})

test.each([
  ['no scope and no resource', { resource: undefined }],
  ["another provider's scopes", { scope: 'openid profile offline_access', prompt: 'consent', resource: undefined }],
])('a client that sends %s gets the one URL', async (_, fields) => {
  await client.register({ scope: 'openid profile', grant_types: ['authorization_code', 'refresh_token', 'implicit'] })
  const { refresh_token } = await client.connect(fields)
  const { access_token, id_token } = await client.refresh(refresh_token, { scope: 'mcp offline_access' })
  expect([await statusAt('/v1/mcp', access_token), id_token]).toEqual([200, undefined])
})

test('nothing is granted without a click by someone who may make keys, in the browser that asked', async () => {
  const answer = await client.ask()
  expect(await answer('allow', { token: '' })).toEqual(failure(401, /admin token/))
  expect(await answer('allow', { from: new Browser() })).toEqual(failure(404, /another browser/))
  for (const role of ['auditor', 'member']) {
    expect((await answer('allow', await api.addPerson(role, { role }))).status).toBe(403)
  }
  expect(await answer('allow', { choices: { owner: 'member' } })).toEqual(failure(400, /no field "owner"/))
  expect(await keys()).toEqual([])
  expect((await answer('request')).body).toMatchObject({
    client_name: 'Editor',
    redirect_uri: REDIRECT,
    server: 'mock',
  })
  const twice = await Promise.all([answer('allow'), answer('allow')])
  expect(twice.map(({ status }) => status).sort()).toEqual([200, 404])
  expect(await keys()).toHaveLength(1)
})

test('a denial goes back to the client, and an earlier consent spares no later click', async () => {
  expect(await client.authorize({}, {}, 'deny')).toMatchObject({ error: 'access_denied', state: 'the-state' })
  await client.connect()
  expect((await client.browser.next(client.authorizeUrl())).pathname).toContain('/v1/consents/')
  expect((await client.browser.next(client.authorizeUrl({ prompt: 'none' }))).search).toContain('error=login_required')
  await client.connect()
  expect((await keys()).map(({ name }) => name)).toEqual(['Editor', expect.stringMatching(/^Editor \w{4}$/)])
})

test('a request without PKCE or for a foreign resource is refused, and never by way of a stranger’s address', async () => {
  await client.register({ redirect_uris: [REDIRECT, 'https://client.example/back'] })
  const errorFor = async (fields) => (await client.browser.next(client.authorizeUrl(fields))).searchParams.get('error')
  expect(await errorFor({ code_challenge: undefined, code_challenge_method: undefined })).toBe('invalid_request')
  expect(await errorFor({ code_challenge_method: 'plain' })).toBe('invalid_request')
  for (const resource of ['https://other.example/v1/mcp', `${api.url}/v1/keys`, `${api.url}/x/v1/mcp`]) {
    expect(await errorFor({ resource })).toBe('invalid_target')
  }
  for (const fields of [
    { redirect_uri: 'https://unregistered.example/back' },
    { redirect_uri: 'https://client.example/back', code_challenge_method: 'plain' },
    { redirect_uri: 'https://client.example/back', response_type: 'token' },
    { redirect_uri: 'https://client.example/back', prompt: 'none', response_mode: 'form_post' },
  ]) {
    const answer = await client.browser.fetch(client.authorizeUrl(fields))
    expect([answer.status, answer.headers.get('location')]).toEqual([400, null])
    expect(await answer.text()).toMatch(/^sablegw cannot connect this client/)
  }
})

test('a code needs its verifier, client and resource, and using it twice revokes what it gave', async () => {
  const other = oauthClient(api)
  await other.register()
  const { code } = await client.authorize()
  expect(await client.exchange(code, { code_verifier: 'w'.repeat(43) })).toEqual(refused('invalid_grant'))
  expect(await other.exchange(code)).toEqual(refused('invalid_grant'))
  const { access_token, refresh_token } = await client.exchange(code)
  expect(await client.refresh(refresh_token, { resource: `${api.url}/v1/mcp` })).toEqual(refused('invalid_target'))
  expect(await api.call(access_token)).toBe('ok')
  expect(await client.exchange(code)).toEqual(refused('invalid_grant'))
  expect(await api.call(access_token)).toBe('key_revoked')
})

test('a token lasts an hour, a refresh token is spent once, and replaying one revokes the key', async () => {
  const first = await client.connect()
  expect(await api.call(first.access_token)).toBe('ok')
  skipHours(1.1)
  expect(await statusAt('/v1/mcp/servers/mock', first.access_token)).toBe(401)
  const second = await client.refresh(first.refresh_token)
  expect(await api.call(second.access_token)).toBe('ok')
  const raced = await Promise.all([1, 2, 3].map(() => client.refresh(second.refresh_token)))
  expect(raced.filter(({ status }) => status === 200)).toHaveLength(1)
  expect(await client.refresh(first.refresh_token)).toEqual(refused('invalid_grant'))
  expect(await api.call(second.access_token)).toBe('key_revoked')
})

test.each([
  ['the client revokes its access token', (tokens) => client.revoke(tokens.access_token)],
  ['the client revokes its refresh token', (tokens) => client.revoke(tokens.refresh_token)],
  ['the key is revoked', () => api.ok('DELETE /v1/keys/Editor')],
  ['the person is removed', () => api.ok('DELETE /v1/people/mia')],
])('both tokens stop working when %s', async (_, revoke) => {
  const tokens = await client.connect({}, await api.addPerson('mia', { budget_micro_usd: 1e6 }))
  const stranger = oauthClient(api)
  await stranger.register()
  await stranger.revoke(tokens.access_token)
  expect(await api.call(tokens.access_token)).toBe('ok')
  await revoke(tokens)
  expect(await statusAt('/v1/mcp/servers/mock', tokens.access_token)).toBe(401)
  expect(await client.refresh(tokens.refresh_token)).toEqual(refused('invalid_grant'))
  expect(await keys()).toMatchObject([{ status: 'revoked' }])
})

test('a redirect is https, loopback on any port, or the scheme of an app', async () => {
  for (const uri of [
    'http://client.example/back',
    'javascript:alert(1)',
    'https://client.example/#back',
    'googlechromes://client.example',
    'viewer:https://client.example',
  ]) {
    expect(await client.register({ redirect_uris: [uri] }), uri).toEqual(refused('invalid_redirect_uri'))
  }
  await client.register({ redirect_uris: ['editor://sign-in/back', REDIRECT] })
  for (const redirect_uri of ['editor://sign-in/back', REDIRECT.replace(':1/', ':2/')]) {
    expect(await client.authorize({ redirect_uri })).toHaveProperty('code')
  }
})

test("a client's secret is needed, and is sealed", async () => {
  const { client_secret } = await client.register({ token_endpoint_auth_method: 'client_secret_post' })
  const { code } = await client.authorize()
  expect(await client.exchange(code)).toEqual(refused('invalid_client', 401))
  expect(await client.exchange(code, { client_secret })).toHaveProperty('access_token')
  expect(api.files().includes(client_secret)).toBe(false)
})

test('registrations and refreshes are bounded, and a client that was allowed outlasts a flood', async () => {
  for (const [name, most] of Object.entries({ unusedClients: 2, refreshesPerHour: 3 })) {
    vi.spyOn(LIMITS, name, 'get').mockReturnValue(most)
  }
  vi.useFakeTimers({ toFake: ['Date'], now: new Date().setMinutes(1), shouldAdvanceTime: true })
  let { refresh_token } = await client.connect()
  const [early, flood] = [oauthClient(api), oauthClient(api)]
  await early.register()
  expect(await flood.register({ client_name: 'x'.repeat(9000) })).toEqual(refused('invalid_client_metadata'))
  const statuses = []
  for (let n = 0; n < LIMITS.registrationsPerMinute; n++) statuses.push((await flood.register()).status)
  expect(statuses.slice(-3)).toEqual([201, 429, 429])
  expect((await early.browser.fetch(early.authorizeUrl())).status).toBe(400)

  for (const _ of [1, 2]) ({ refresh_token } = await client.refresh(refresh_token))
  expect(await client.refresh(refresh_token)).toEqual(refused('temporarily_unavailable', 429))
  skipHours(1)
  expect(await client.refresh(refresh_token)).toHaveProperty('access_token')
})
