import { expect, test } from 'vitest'
import { listFilterChoices } from '../../src/admin/ledger/names.ts'
import { listRuns } from '../../src/admin/ledger/runs.ts'
import { useApi } from '../admin/api.ts'
import { ON_POSTGRES } from '../support/home.ts'

const api = useApi()

test('usage keeps equal tool names of two servers apart, and is paged with whole totals', async () => {
  for (const name of ['mock', 'other']) await api.addServer({ name })
  const { key } = await api.createKey()
  for (const server of ['other', 'other', 'mock']) await api.call(key, 'echo', {}, server)
  const page = (offset: number) => api.ok(`GET /v1/usage?by=server-tool&sort=calls&limit=1&offset=${offset}`)
  const total = { calls: 3 }
  expect(await page(0)).toMatchObject({ data: [{ name: 'other/echo', tool: 'echo', calls: 2 }], total, next_offset: 1 })
  expect(await page(1)).toMatchObject({ data: [{ name: 'mock/echo' }], total, has_more: false, next_offset: null })
  expect(await page(5)).toMatchObject({ data: [], total })
})

test('ended and delegated keys keep their names, and a parent can take its children in', async () => {
  await api.addServer()
  const { key } = await api.createKey()
  const child = await api.ok('POST /v1/keys/delegate', { name: 'helper' }, key)
  const grandchild = await api.ok('POST /v1/keys/delegate', { name: 'helper' }, child.key)
  for (const each of [key, child.key, grandchild.key]) await api.call(each)
  await api.store.db.query.deleteFrom('keys').where('id', '=', grandchild.id).execute()

  const calls = async (query: string) => (await api.ok(`GET /v1/usage?${query}`)).total.calls
  const queries = ['key=agent', 'key=agent&delegated=true', `key=${child.id}&delegated=true`, `key=${grandchild.id}`]
  expect(await Promise.all(queries.map(calls))).toEqual([1, 3, 2, 1])
  expect((await api.ok('GET /v1/receipts?kind=mcp_call')).names[grandchild.id]).toBe('helper')
  expect((await listFilterChoices(api.local, { of: 'key', search: 'HELP' })).data).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ id: child.id, parent_name: 'agent', ended: false }),
      expect.objectContaining({ id: grandchild.id, parent_name: 'helper', ended: true }),
    ]),
  )
})

test('a change names its policy, also after that is removed', async () => {
  const { id } = await api.ok('POST /v1/policies', { name: 'readers' })
  await api.ok(`DELETE /v1/policies/${id}`)
  expect((await api.ok('GET /v1/receipts?limit=1')).names).toEqual({ [id]: 'readers' })
})

test('runs have a time, an agent and an exit code, calls or no calls, and can be searched', async () => {
  const { id: key_id } = await api.createKey({ name: 'reviewer' })
  const run = (run_id: string, event: string, details?) =>
    api.store.ledger.record({ kind: 'run', event, agent: 'reviewer', key_id, run_id, details })
  await run('run_100%', 'run_started')
  await run('run_100%', 'run_finished', { exit_code: 3 })
  const [started] = await api.store.records.list({ filter: { run_id: 'run_100%' } })
  await expect.poll(Date.now).toBeGreaterThan(Date.parse(started.created_at))
  await run('run_1001', 'run_started')

  expect((await listRuns(api.local, {})).data).toMatchObject([
    { id: 'run_1001', status: 'running', exit_code: null },
    { id: 'run_100%', status: 'finished', exit_code: 3, agent: 'reviewer', calls: 0, started_at: started.created_at },
  ])
  const found = async (input) => (await listRuns(api.local, input)).data.map(({ id }) => id)
  expect(await found({ search: '0%' })).toEqual(['run_100%'])
  expect(await found({ search: 'Review', limit: 1, offset: 1 })).toEqual(['run_100%'])
  expect(await found({ until: started.created_at })).toEqual([])
})

test('the overview ranks the budgets of keys that work, and names the nodes of a cluster', async () => {
  await api.addServer()
  const keys = {}
  for (const [name, budget_micro_usd] of Object.entries({ roomy: 10_000, tight: 200, revoked: 100 })) {
    keys[name] = await api.createKey({ name, budget_micro_usd })
  }
  expect(await api.ok('GET /v1/overview')).toMatchObject({ has_requests: false, has_active_key: true })
  for (const { key } of Object.values(keys)) await api.call(key)
  await api.ok('DELETE /v1/keys/revoked')
  expect(await api.ok('GET /v1/overview')).toMatchObject({
    has_requests: true,
    budgets: [{ name: 'tight', remaining_micro_usd: 100 }, { name: 'roomy' }],
    nodes: ON_POSTGRES ? [{ node_id: 'gateway' }] : [],
  })
})
