import { beforeEach, describe, expect, test } from 'vitest'
import { unmatchedGuardsInStore } from '../../src/admin/rules/unknown-tools.ts'
import { readRules } from '../../src/cli/rules/flags.ts'
import { readLimitEdits } from '../../src/cli/rules/limit-flags.ts'
import { failure, useApi } from '../admin/api.ts'
import { DEFINITIONS } from './arbitraries.ts'

const api = useApi()
beforeEach(async () => {
  api.upstream.tools = DEFINITIONS
  await api.addServer()
})

test('of several budgets, an edit changes the one that it names, and must name one', async () => {
  const budgets = [
    { period: 'day', budget_micro_usd: 1e6 },
    { period: 'month', budget_micro_usd: 2e6 },
  ]
  await api.ok('POST /v1/mandates', { name: 'job', budgets })
  const edit = (body) => api.send('PATCH /v1/mandates/job', body)
  const after = async (...budget) =>
    (await edit(readLimitEdits({ budget }))).body.budgets.map((one) => `${one.budget_micro_usd / 1e6}/${one.period}`)
  expect(await after('5/day')).toEqual(['5/day', '2/month'])
  for (const body of [readLimitEdits({ budget: ['5'] }), { budget_micro_usd: 5 }, { budget_micro_usd: null }]) {
    expect(await edit(body)).toEqual(failure(400, /ambiguous.*\$5.00\/day, \$2.00\/month/))
  }
  expect(await after('0.0001/week', 'none/day')).toEqual(['0.0001/week', '2/month'])
  const { key } = await api.createKey({ mandate_id: 'job' })
  expect([await api.call(key, 'plain'), await api.call(key, 'plain')]).toEqual(['ok', 'budget_exceeded'])
  expect(await api.ok('GET /v1/keys/agent')).toMatchObject({
    blocked: { code: 'budget_exceeded', by: { type: 'mandate' } },
    effective: { remaining_micro_usd: 0 },
  })
  expect(await after('none/week')).toEqual(['2/month'])
  expect((await edit(readLimitEdits({ budget: ['9'] }))).body).toMatchObject({
    budgets: [{ period: 'total' }],
    warnings: [expect.stringContaining('replaces $2.00/month')],
  })
})

describe('a guard that matches no known tool', () => {
  test('is refused on keys, policies, mandates and servers, unless that is allowed', async () => {
    for (const route of ['POST /v1/keys', 'POST /v1/policies', 'POST /v1/mandates', 'PATCH /v1/mcp-servers/mock']) {
      const body = { name: 'mock', require_approval_for: ['fetch', 'write-file'] }
      const before = (await api.changes()).length
      expect(await api.send(route, body)).toEqual(failure(400, /"write-file".*did you mean write_file/))
      expect(await api.changes()).toHaveLength(before)
      const { warnings } = await api.ok(route, { ...body, allow_unknown_tools: true })
      expect(warnings).toEqual([expect.stringContaining('"write-file"')])
    }
    expect(await unmatchedGuardsInStore(api.store)).toHaveLength(4)
    await api.ok('PATCH /v1/policies/mock', { denied_tools: ['plain'] })
  })

  test('is named with its cause', async () => {
    for (const [flags, cause] of [
      [{ deny: 'delete_*' }, /"delete_\*" matches no known tool/],
      [{ deny: 'mock__fetch' }, /did you mean mock\/fetch/],
      [{ deny: 'mokc/@destructive' }, /did you mean mock\/@destructive/],
      [{ approve: '@readonly' }, /not a class.*@read-only/],
      [{ tools: 'read_**' }, /"\*\*"/],
      [{ tools: '*/fetch' }, /pattern for its server/],
      [{ 'arg-under': ['*.pth=/a'] }, /argument "pth".*did you mean path/],
      [{ 'paths-under': ['data'] }, /absolute path/],
    ]) {
      expect(await api.send('POST /v1/policies', { name: 'p', ...readRules(flags) })).toEqual(failure(400, cause))
    }
  })

  test('is saved while its server has not been listed, and found once it has', async () => {
    api.upstream.tools = []
    await api.addServer({ name: 'late' })
    await api.ok('POST /v1/policies', { name: 'p', denied_tools: ['late/wipe'] })
    expect(await unmatchedGuardsInStore(api.store)).toEqual([])
    api.upstream.tools = DEFINITIONS
    await api.ok('POST /v1/mcp-servers/late/test')
    expect(await unmatchedGuardsInStore(api.store)).toEqual([expect.stringMatching(/policy "p".*late\/wipe/)])
  })
})

test('folders given together are alternatives, and saving says which paths a rule misses or takes', async () => {
  const { key, warnings } = await api.createKey(readRules({ 'arg-under': ['*.path=/a', '*.path=/b'] }))
  expect(warnings).toEqual([expect.stringContaining('mock/move_file (destination, source), mock/read_many (paths)')])
  const calls = [
    ['read_file', { path: '/b/x' }],
    ['fetch', {}],
    ['read_file', {}],
    ['plain', { path: '/c' }],
  ]
  const outcomes = await Promise.all(calls.map(([tool, args]) => api.call(key, tool, args)))
  expect(outcomes).toEqual(['ok', 'ok', 'policy_denied', 'policy_denied'])
  expect(api.upstream.calls()).toHaveLength(2)
  const edited = await api.ok('PATCH /v1/keys/agent', { paths_under: ['/a'], denied_tools: ['*_file'] })
  expect(edited.warnings).toEqual(['These arguments are taken for paths: mock/read_many (paths).'])
})

test('an allowlist is edited by entry, and an edit that would do nothing is refused', async () => {
  await api.createKey({ allowed_tools: ['read_*', 'fetch'] })
  const edit = (body) => api.send('PATCH /v1/keys/agent', body)
  expect((await edit({ add_tools: ['plain'], remove_tools: ['fetch'] })).body.allowed_tools).toEqual([
    'read_*',
    'plain',
  ])
  expect(await edit({ remove_tools: ['read_file'] })).toEqual(failure(400, /not an entry.*deny it/))
  expect(await edit({ allowed_tools: null, remove_tools: ['fetch'] })).toEqual(failure(400, /no allowlist/))
})

test("a policy does not take the place of a key's guards unasked", async () => {
  await api.ok('POST /v1/policies', { name: 'open' })
  await api.ok('POST /v1/policies', { name: 'same', require_approval_for: ['fetch', 'plain'] })
  for (const name of ['one', 'two']) await api.createKey({ name, require_approval_for: ['fetch'] })
  expect(await api.send('PATCH /v1/keys/one', { policy_id: 'open' })).toEqual(failure(409, /require_approval_for/))
  expect(await api.ok('GET /v1/keys/one')).toMatchObject({ policy_id: null, require_approval_for: ['fetch'] })
  await api.ok('PATCH /v1/keys/one', { policy_id: 'same' })
  await api.ok('PATCH /v1/keys/two', { policy_id: 'open', require_approval_for: null })
})

test('a version moves with the settings and not with spend, and a stale one changes nothing', async () => {
  await api.ok('POST /v1/policies', { name: 'it' })
  await api.ok('POST /v1/mandates', { name: 'it' })
  const { key } = await api.createKey({ name: 'it', mandate_id: 'it', denied_tools: ['read_many'] })
  for (const noun of ['keys', 'policies', 'mandates']) {
    const send = (method, etag, body) =>
      fetch(`${api.url}/v1/${noun}/it`, {
        method,
        headers: { authorization: `Bearer ${api.token}`, ...(etag && { 'if-match': etag }) },
        body: JSON.stringify(body),
      })
    const etag = (await send('GET')).headers.get('etag')
    await api.call(key, 'plain')
    expect((await send('PATCH', etag, { denied_tools: ['fetch'] })).status).toBe(200)
    expect([(await send('PATCH', etag, { denied_tools: [] })).status, (await send('DELETE', etag)).status]).toEqual([
      412, 412,
    ])
    expect(await api.ok(`GET /v1/${noun}/it`)).toMatchObject({ denied_tools: ['fetch'] })
  }
})

test('keys of a revoked mandate say why they ended, and hold neither a name nor a policy', async () => {
  await api.ok('POST /v1/policies', { name: 'p' })
  await api.ok('POST /v1/mandates', { name: 'job' })
  await api.createKey({ mandate_id: 'job', policy_id: 'p' })
  await api.ok('DELETE /v1/mandates/job')
  expect((await api.ok('GET /v1/keys/agent')).status_reason).toBe("This key's mandate was revoked.")
  await api.ok('DELETE /v1/policies/p')
  expect(await api.createKey()).toMatchObject({ name: 'agent', status: 'active' })
})

test('a rotated key keeps its id, spend and children, and its old secret stops', async () => {
  const old = await api.createKey()
  const child = await api.ok('POST /v1/keys/delegate', { name: 'child' }, old.key)
  await api.call(old.key, 'plain')
  const rotated = await api.ok('POST /v1/keys/agent/rotate')
  expect(rotated).toMatchObject({ id: old.id, total_spent_micro_usd: 100 })
  const outcomes = await Promise.all([old, rotated, child].map(({ key }) => api.call(key, 'plain')))
  expect(outcomes).toEqual(['invalid_key', 'ok', 'ok'])
  expect(api.files()).not.toContain(rotated.key)
})

test('keys are searched and paged', async () => {
  for (const name of ['Build 1', 'other', 'build 2', 'build 3']) await api.createKey({ name })
  const first = await api.ok('GET /v1/keys?search=BUILD&limit=2')
  const second = await api.ok(`GET /v1/keys?search=BUILD&limit=2&after=${first.next}`)
  expect([first, second].map(({ data }) => data.map(({ name }) => name))).toEqual([['Build 1', 'build 2'], ['build 3']])
  expect(second.next).toBeNull()
})
