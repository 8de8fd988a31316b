import { expect, test } from 'vitest'
import { createApi } from '../../src/http/api.ts'
import { failure, useApi } from '../admin/api.ts'
import { RpcCaller } from '../support/rpc.ts'

const api = useApi()

const ADMIN = ['admin']
const READERS = ['admin', 'auditor']
const DECIDERS = ['admin', 'approver']
const KEY_OWNERS = ['admin', 'approver', 'member']
const EVERYONE = ['admin', 'approver', 'auditor', 'member']

/** Who gets past each route. A route that is not here, or below, fails the test. */
const RULES: [roles: string[], routes: string][] = [
  [
    ADMIN,
    `POST /v1/mcp-servers, PATCH /v1/mcp-servers/:id, DELETE /v1/mcp-servers/:id, POST /v1/mcp-servers/:id/test,
    POST /v1/mcp-servers/:id/accept, PATCH /v1/keys/:id, POST /v1/keys/:id/reset, POST /v1/policies,
    PATCH /v1/policies/:id, DELETE /v1/policies/:id, POST /v1/mandates, PATCH /v1/mandates/:id, DELETE /v1/mandates/:id,
    POST /v1/mandates/:id/reset, GET /v1/approvals/settings, PATCH /v1/approvals/settings, POST /v1/people,
    PATCH /v1/people/:id, DELETE /v1/people/:id, GET /v1/sso, POST /v1/sso, DELETE /v1/sso, POST /v1/kill-switch,
    GET /v1/mcp-servers/:id/logs, POST /v1/tail, GET /v1/tail/:id`,
  ],
  [
    READERS,
    `GET /v1/mcp-servers, GET /v1/mcp-servers/:id, GET /v1/policies, GET /v1/policies/:id, POST /v1/policies/check,
    GET /v1/mandates, GET /v1/mandates/:id, GET /v1/receipts/export, GET /v1/people, GET /v1/people/:id, GET /metrics,
    POST /v1/policies/suggest, GET /v1/overview`,
  ],
  [[...DECIDERS, 'auditor'], 'GET /v1/approvals/standing'],
  [
    KEY_OWNERS,
    `POST /v1/mcp-servers/:id/login, POST /v1/logins, GET /v1/accounts, POST /v1/mcp-servers/:id/account,
    DELETE /v1/mcp-servers/:id/account`,
  ],
  [DECIDERS, 'DELETE /v1/approvals/standing/:id'],
  [DECIDERS, 'GET /v1/approvals, GET /v1/approvals/:id, POST /v1/approvals/:id/approve, POST /v1/approvals/:id/deny'],
  [KEY_OWNERS, 'POST /v1/keys, DELETE /v1/keys/:id, POST /v1/keys/:id/rotate, POST /v1/keys/:id/call'],
  [
    EVERYONE,
    `GET /v1/keys, GET /v1/keys/:id, GET /v1/usage, GET /v1/receipts, GET /v1/receipts/:id, GET /v1/me,
    GET /v1/kill-switch, GET /v1/keys/:id/access, GET /v1/runs, GET /v1/receipts/choices`,
  ],
]

/** For anyone, for an API key, or for a browser in the midst of a sign-in. Other files test them. */
const WITHOUT_A_ROLE = `GET /v1/openapi.json, GET /v1/receipts/signers, POST /v1/receipts/verify, GET /v1/credit,
  POST /v1/keys/delegate, GET /v1/sign-in, POST /v1/sign-in, POST /v1/sign-out, GET /v1/sso/start, GET /v1/sso/callback,
  GET /v1/consents/:id, GET /v1/consents/:id/request, POST /v1/consents/:id/allow, POST /v1/consents/:id/deny,
  GET /oauth-client.json, GET /login-callback`

const split = (routes: string) => routes.split(/,\s+/)

test('every route has a rule, and is 403 for exactly the roles that the rule leaves out', async () => {
  const isOpenFile = (path: string) => /^\/([\w-]+\.(js|css|svg))?$|^\/(\.well-known|oauth)\//.test(path)
  const served = createApi(api.gateway, undefined).routes.filter(
    ({ method, path }) => method !== 'ALL' && !isOpenFile(path),
  )
  const ruled = [...RULES.flatMap(([, routes]) => split(routes)), ...split(WITHOUT_A_ROLE)]
  expect(served.map(({ method, path }) => `${method} ${path}`).sort()).toEqual(ruled.sort())

  const wrong = []
  for (const role of EVERYONE) {
    const { token } = await api.addPerson(role, { role })
    for (const [roles, routes] of RULES) {
      for (const route of split(routes)) {
        const [method, path] = route.replace(/:\w+/g, 'nothing').split(' ')
        const answer = await fetch(api.url + path, { method, headers: { authorization: `Bearer ${token}` } })
        await answer.body?.cancel()
        if ((answer.status === 403) === roles.includes(role) || [401, 500].includes(answer.status)) {
          wrong.push(`${route} is ${answer.status} for ${role}`)
        }
      }
    }
  }
  expect(wrong).toEqual([])
})

test('a token has the role that its person has now, and ends with the person or their address', async () => {
  const { token } = await api.addPerson('ada', { role: 'admin', email: 'ada@example.org' })
  await api.ok('POST /v1/policies', { name: 'hers' }, token)
  expect((await api.changes()).at(-1)).toMatchObject({ action: 'policy.create', actor: 'ada' })
  await api.ok('PATCH /v1/people/ada', { role: 'auditor' })
  expect(await api.send('DELETE /v1/policies/hers', undefined, token)).toEqual(failure(403, /ada is auditor/))
  await api.ok('PATCH /v1/people/ada', { email: 'other@example.org' })
  expect((await api.send('GET /v1/me', undefined, token)).status).toBe(401)

  const gone = await api.addPerson('gus')
  await api.addServer()
  const { key } = await api.createKey({ owner: 'gus' })
  expect(await api.call(key)).toBe('ok')
  expect(await api.ok('DELETE /v1/people/gus')).toMatchObject({ keys_revoked: 1 })
  await api.addPerson('gus')
  expect((await api.send('GET /v1/me', undefined, gone.token)).status).toBe(401)
  expect(await api.call(key)).toBe('key_revoked')
})

test("a person cannot take another's address, or a name that reads as another actor", async () => {
  await api.addPerson('ada', { email: 'ada@example.org' })
  const add = (fields) => api.send('POST /v1/people', { name: 'bo', role: 'member', ...fields })
  expect(await add({ email: 'ADA@example.org' })).toEqual(failure(409, /ada has that address/))
  for (const name of ['portal', 'API', 'cli:root']) expect(await add({ name })).toEqual(failure(400, /Invalid name/))
  expect(await add({ role: 'owner' })).toEqual(failure(400, /one of admin, approver, auditor, member/))
})

test('more keys give a member no more money, tools or servers, and no bound gives no key', async () => {
  await api.addServer()
  await api.addServer({ name: 'other' })
  await api.ok('POST /v1/policies', { name: 'echoing', allowed_tools: ['echo'] })
  const { token } = await api.addPerson('mia')
  const make = (name, fields = {}) => api.send('POST /v1/keys', { name, ...fields }, token)
  expect((await make('none')).status).toBe(403)
  expect(await api.ok('GET /v1/me', undefined, token)).toMatchObject({ servers: [], policies: [] })

  await api.ok('PATCH /v1/people/mia', { policy_id: 'echoing', budget_micro_usd: 200, server_ids: ['mock'] })
  const [a, b] = [(await make('a', { budget_micro_usd: 1e9 })).body.key, (await make('b')).body.key]
  const child = (await api.ok('POST /v1/keys/delegate', { name: 'child' }, b)).key
  expect([await api.call(a, 'add'), await api.call(a, 'echo', {}, 'other')]).toEqual([
    'policy_denied',
    'unknown_server',
  ])
  expect([await api.call(a), await api.call(child), await api.call(b)]).toEqual(['ok', 'ok', 'budget_exceeded'])
  await api.ok('DELETE /v1/keys/a', undefined, token)
  expect(await api.call((await make('c')).body.key)).toBe('budget_exceeded')
  expect(api.upstream.calls()).toHaveLength(2)
  const { warnings } = await api.ok('PATCH /v1/people/mia', { policy_id: null, budgets: null, server_ids: null })
  expect(warnings).toEqual([expect.stringMatching(/\(2\) still work/)])
})

test("a member sees nothing of another's keys or calls", async () => {
  await api.addServer()
  const [mia, max] = [
    await api.addPerson('mia', { server_ids: ['mock'] }),
    await api.addPerson('max', { server_ids: ['mock'] }),
  ]
  const own = await api.ok('POST /v1/keys', { name: 'own-key' }, mia.token)
  const other = await api.ok('POST /v1/keys', { name: 'other-key' }, max.token)
  await api.call(own.key)
  const { receipt } = await new RpcCaller(`${api.url}/v1/mcp/servers/mock`, other.key).call('echo')
  expect(receipt.person_id).toBe(max.id)

  for (const path of ['keys?all=true', 'receipts', 'usage']) {
    const text = JSON.stringify(await api.ok(`GET /v1/${path}`, undefined, mia.token))
    expect([text.includes(own.id), new RegExp(`${other.id}|other-key|${max.id}`).test(text)], path).toEqual([
      true,
      false,
    ])
  }
  for (const route of [
    `GET /v1/keys/${other.id}`,
    'DELETE /v1/keys/other-key',
    'POST /v1/keys/other-key/rotate',
    `GET /v1/receipts/${receipt.request_id}`,
    `GET /v1/receipts/${receipt.seq}`,
  ]) {
    expect((await api.send(route, undefined, mia.token)).status, route).toBe(404)
  }
  expect((await api.send('POST /v1/keys', { name: 'posing', owner: 'max' }, mia.token)).status).toBe(403)
  const tryAs = (token) => api.send(`POST /v1/keys/${other.id}/call`, { server: 'mock', tool: 'echo' }, token)
  expect([(await tryAs(mia.token)).status, (await tryAs(api.token)).status]).toEqual([404, 403])
  expect((await tryAs(max.token)).body.answer_json).toContain('ran echo')
})

test('an approver decides the calls of others, by name, and never their own', async () => {
  await api.addServer({ require_approval_for: ['echo'] })
  const [ann, abe] = [
    await api.addPerson('ann', { role: 'approver' }),
    await api.addPerson('abe', { role: 'approver' }),
  ]
  const { key } = await api.createKey({ owner: 'ann' })
  const child = (await api.ok('POST /v1/keys/delegate', { name: 'child' }, key)).key
  const calling = new RpcCaller(`${api.url}/v1/mcp/servers/mock`, child).call('echo')
  await expect.poll(async () => (await api.ok('GET /v1/approvals')).data).toHaveLength(1)
  const [{ id }] = (await api.ok('GET /v1/approvals', undefined, abe.token)).data
  expect((await api.send(`POST /v1/approvals/${id}/approve`, {}, ann.token)).status).toBe(403)
  expect(api.upstream.calls()).toEqual([])
  await api.ok(`POST /v1/approvals/${id}/approve`, {}, abe.token)
  expect((await calling).receipt).toMatchObject({ person_id: ann.id, approval: { approved_by: 'abe' } })
})
