import { Ajv2020 } from 'ajv/dist/2020.js'
import { expect, test, vi } from 'vitest'
import { buildAnswerSchemas } from '../../build/answer-schemas.js'
import { mintKey } from '../../src/admin/keys/mint.ts'
import { revokeSessions, startSession } from '../../src/admin/sign-in/tokens.ts'
import { ADMIN_ROUTES } from '../../src/http/admin-routes.ts'
import { RpcCaller } from '../support/rpc.ts'
import { failure, skipHours, useApi } from './api.ts'

const api = useApi()
vi.stubGlobal('ANSWER_SCHEMAS', JSON.parse(buildAnswerSchemas().ANSWER_SCHEMAS))

test('no admin route opens for an API key, a metrics token or no token', async () => {
  const { key } = await api.createKey()
  const { token: metrics } = await startSession(api.local, { scope: 'metrics' })
  for (const [method, path] of ADMIN_ROUTES) {
    for (const bearer of [key, metrics, '']) {
      const route = `${method} ${path.replace(':id', 'agent')}`
      expect(await api.send(route, undefined, bearer), route).toEqual(failure(401, /sablegw session/))
    }
  }
})

test.each(['GET /v1/credit', 'POST /v1/keys/delegate'])('an admin token does not open %s', async (route) => {
  expect(await api.send(route)).toMatchObject({ status: 401, body: { error: { code: 'invalid_key' } } })
})

test('an admin token lasts 12 hours, a metrics token until all are revoked, and neither is stored', async () => {
  const { token: metrics } = await startSession(api.local, { scope: 'metrics' })
  for (const token of [api.token, metrics]) expect(api.files().includes(token)).toBe(false)
  skipHours(11)
  await api.ok('GET /v1/keys')
  skipHours(2)
  expect((await api.send('GET /v1/keys')).status).toBe(401)
  expect(await api.store.adminTokens.scopeOf(metrics)).toBe('metrics')
  await revokeSessions(api.local, {})
  expect(await api.store.adminTokens.scopeOf(metrics)).toBeUndefined()
})

test.each([
  ['POST /v1/keys', '{"name":"a","budget":5}', /"budget"/],
  ['POST /v1/keys', '{"name":"a","budget_micro_usd":1,"budget_micro_usd":9}', /repeated/],
  ['POST /v1/keys', '{"name":"a","budget_micro_usd":"5"}', /budget_micro_usd/],
  ['POST /v1/keys', '{"name":"a","__proto__":{}}', /__proto__/],
  ['POST /v1/keys', '{"name":', /malformed/],
  ['POST /v1/keys', '[]', /object/],
  ['POST /v1/keys', '', /name/],
  ['POST /v1/keys?budget_micro_usd=5', '{"name":"a"}', /budget_micro_usd/],
  ['PATCH /v1/keys/a', '{"id":"b"}', /Invalid id/],
  ['GET /v1/keys?al=true', undefined, /"al"/],
  ['GET /v1/keys?all=yes', undefined, /Invalid all/],
  ['GET /v1/keys?all=true&all=false', undefined, /twice/],
])('%s %s is refused, naming the cause', async (route, body, cause) => {
  expect(await api.send(route, body)).toEqual(failure(400, cause))
  expect(await api.changes()).toEqual([])
})

test('a body may have a byte order mark and CRLF', async () => {
  expect(await api.ok('POST /v1/keys', '\ufeff{\r\n  "name": "a"\r\n}\r\n')).toMatchObject({ name: 'a' })
})

test('a body is bounded, whether or not its length is declared', async () => {
  const chunked = (text: string) =>
    fetch(`${api.url}/v1/keys`, {
      method: 'POST',
      headers: { authorization: `Bearer ${api.token}` },
      body: new Blob([text]).stream(),
      duplex: 'half',
    })
  const padded = (length: number) => '{"name":"a"}'.padEnd(length)
  expect(await api.send('POST /v1/keys', padded(2 ** 20 + 1))).toEqual(failure(413, /1024 KiB/))
  expect((await chunked(padded(2 ** 20 + 1))).status).toBe(413)
  const { key } = await (await chunked(padded(2 ** 20))).json()
  expect(await api.send('POST /v1/keys/delegate', padded(2 ** 14 + 1), key)).toEqual(failure(413, /16 KiB/))
})

test.each(['/.well-known/oauth-protected-resource/v1/keys', '/v1/nothing'])('%s is a JSON 404', async (path) => {
  expect(await api.send(`GET ${path}`)).toEqual(failure(404, /no such route/))
})

test('anyone may check health, list the signers and verify a receipt', async () => {
  await api.addServer()
  const { receipt } = await new RpcCaller(`${api.url}/v1/mcp/servers/mock`, (await api.createKey()).key).call('echo')
  const verify = (body: object) => api.ok('POST /v1/receipts/verify', JSON.stringify(body, null, 2), '')
  expect(await api.ok('GET /healthz', undefined, '')).toEqual({ status: 'ok' })
  expect(await api.ok('GET /v1/receipts/signers', undefined, '')).toMatchObject({ data: [{ signer: receipt.signer }] })
  expect(await verify(receipt)).toEqual({ valid: true })
  expect(await verify({ ...receipt, cost_micro_usd: 0 })).toEqual({
    valid: false,
    reason: expect.stringMatching(/altered/),
  })
  expect(await verify({ ...receipt, signer: 'A'.repeat(43) })).toMatchObject({ valid: false })
})

test('health is 503, with the reason, while calls cannot be recorded', async () => {
  vi.spyOn(api.store, 'whyNotRecording').mockResolvedValueOnce('The disk is full.')
  expect(await api.send('GET /healthz')).toEqual({
    status: 503,
    body: { status: 'unavailable', reason: 'The disk is full.' },
  })
  expect((await api.send('GET /healthz')).status).toBe(200)
})

test('the OpenAPI document has every admin route, with schemas that judge as the gateway does', async () => {
  const { paths } = await api.ok('GET /v1/openapi.json', undefined, '')
  for (const [method, path] of ADMIN_ROUTES) {
    expect(paths[path.replace(':id', '{id}')][method.toLowerCase()].security).toEqual([{ adminToken: [] }])
  }
  expect(paths['/v1/keys'].get.parameters[0]).toMatchObject({ name: 'all', in: 'query', schema: { type: 'boolean' } })
  const { schema } = paths['/v1/keys/{id}'].patch.requestBody.content['application/json']
  const fits = new Ajv2020({ validateFormats: false }).compile(schema)
  await api.createKey()
  for (const body of [{}, { rate_per_minute: null }, { rate_per_minute: 0 }, { allowed_tools: 'a' }, { id: 'a' }]) {
    expect(fits(body), JSON.stringify(body)).toBe((await api.send('PATCH /v1/keys/agent', body)).status === 200)
  }
})

test('what the API answers fits the response schemas, which do not fit just anything', async () => {
  const { paths, components } = await api.ok('GET /v1/openapi.json', undefined, '')
  const ajv = new Ajv2020({ strict: false }).addSchema({ components }, 'document')
  await api.addServer({ name: 'one' })
  await api.ok('POST /v1/policies', { name: 'one' })
  await api.ok('POST /v1/mandates', { name: 'one', budget_micro_usd: 1e6 })
  const { key } = await api.createKey({ name: 'one', mandate_id: 'one', allowed_tools: ['echo'] })
  for (const tool of ['echo', 'other']) await api.call(key, tool, {}, 'one')
  const checked = []
  for (const [method, path] of ADMIN_ROUTES.filter(([method, path]) => method === 'GET' && !path.endsWith('export'))) {
    const { schema } = paths[path.replace(':id', '{id}')].get.responses[200].content['application/json']
    const fits = ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/', '"document#/')))
    const { status, body } = await api.send(`${method} ${path.replace(':id', path.includes('receipts') ? '1' : 'one')}`)
    if (status !== 200) continue
    expect([fits(body), fits.errors], path).toEqual([true, null])
    expect(fits({}), path).toBe(false)
    checked.push(path)
  }
  expect(checked).toEqual(expect.arrayContaining(['/v1/keys/:id', '/v1/mcp-servers/:id', '/v1/receipts', '/v1/usage']))
})

test.each(['keys', 'policies', 'mandates', 'mcp-servers'])(
  'a change to one of the %s with a stale If-Match is 412',
  async (list) => {
    const { id } = await (list === 'mcp-servers' ? api.addServer() : api.ok(`POST /v1/${list}`, { name: 'one' }))
    const ask = (method: string, tag?: string, body?: object) =>
      fetch(`${api.url}/v1/${list}/${id}`, {
        method,
        headers: { authorization: `Bearer ${api.token}`, ...(tag && { 'if-match': tag }) },
        body: JSON.stringify(body),
      })
    const seen = (await ask('GET')).headers.get('etag')
    const tightened = (await ask('PATCH', seen, { allowed_tools: [] })).headers.get('etag')
    expect((await ask('PATCH', seen, { allowed_tools: null })).status).toBe(412)
    expect((await ask('DELETE', seen)).status).toBe(412)
    expect((await ask('GET')).headers.get('etag')).toBe(tightened)
    expect((await ask('PATCH', `"other", W/${tightened}`, { name: 'two' })).status).toBe(200)
    expect((await ask('DELETE', '*')).status).toBe(200)
  },
)

test('a long list comes whole, though it is written in pieces', async () => {
  const keys = Array.from({ length: 1001 }, (_, n) => mintKey(`key-${n}`).key)
  await api.store.change(async ({ store }) => {
    for (const key of keys) await store.keys.save(key)
  })
  expect((await api.ok('GET /v1/keys')).data.map(({ id }) => id)).toEqual(keys.map(({ id }) => id))
})
