import { beforeEach, expect, test } from 'vitest'
import { mintKey } from '../../src/admin/keys/mint.ts'
import { failure, inHours, skipHours, useApi } from './api.ts'

const api = useApi()
beforeEach(async () => {
  await api.addServer()
})

const ROUTE = 'POST /v1/keys/delegate'
const delegate = (parent: { key: string }, fields = {}) => api.ok(ROUTE, { name: 'child', ...fields }, parent.key)
const credit = ({ key }: { key: string }) => api.ok('GET /v1/credit', undefined, key)

function fillUnder({ id, root_id }: { id: string; root_id: string }, count: number, fields = {}) {
  return api.store.change(async ({ store }) => {
    for (let made = 0; made < count; made++) {
      await store.keys.save({ ...mintKey('filler').key, parent_id: id, root_id, ...fields })
    }
  })
}

test("a child gains nothing by asking for more, and follows its ancestors' current rules", async () => {
  const root = await api.createKey({ allowed_tools: ['echo'], budget_micro_usd: 250 })
  const child = await delegate(root, { allowed_tools: ['echo', 'add'], budget_micro_usd: 1e9 })
  expect(child).toMatchObject({ parent_id: root.id, root_id: root.id, key: expect.stringMatching(/^sk-sable_/) })
  expect((await api.changes()).at(-1)).toMatchObject({ action: 'key.delegate', actor: root.id, key_id: child.id })
  expect([await api.call(child.key, 'add'), await api.call(child.key)]).toEqual(['policy_denied', 'ok'])
  await api.ok('PATCH /v1/keys/agent', { allowed_tools: null })
  const outcomes = [await api.call(child.key, 'secret'), await api.call(child.key, 'add'), await api.call(child.key)]
  expect(outcomes).toEqual(['policy_denied', 'ok', 'budget_exceeded'])
  expect(api.upstream.calls()).toHaveLength(2)
})

test('credit is the least that is left along the line, the mandate included', async () => {
  await api.ok('POST /v1/mandates', { name: 'job' })
  const root = await api.createKey({ mandate_id: 'job' })
  expect(await credit(root)).toMatchObject({ remaining_micro_usd: null })
  const grandchild = await delegate(await delegate(root, { budget_micro_usd: 900 }))
  await api.call(grandchild.key)
  expect(await credit(grandchild)).toMatchObject({ remaining_micro_usd: 800, renews_at: null })
  await api.ok('PATCH /v1/mandates/job', { budget_micro_usd: 500, budget_period: 'month' })
  expect(await credit(grandchild)).toMatchObject({
    remaining_micro_usd: 400,
    renews_at: expect.stringMatching(/-01T00/),
  })
})

test('descendants die with an ancestor, and are then listed only on request', async () => {
  const root = await api.createKey()
  const child = await delegate(root)
  const grandchild = await delegate(child)
  await api.ok(`DELETE /v1/keys/${child.id}`)
  expect(await api.send(ROUTE, { name: 'late' }, grandchild.key)).toEqual(failure(401, /revoked/))
  expect(await api.send('GET /v1/credit', undefined, grandchild.key)).toEqual(failure(401, /revoked/))
  expect((await api.ok('GET /v1/keys')).data).toMatchObject([{ id: root.id }])
  expect((await api.ok('GET /v1/keys?all=true')).data.map(({ status }) => status)).toEqual([
    'active',
    'revoked',
    'revoked',
  ])
})

test("a child that takes an operator's name does not take its place", async () => {
  const root = await api.createKey()
  await delegate(root, { name: 'agent' })
  expect(await api.ok('DELETE /v1/keys/agent')).toMatchObject({ id: root.id })
})

test.each(['policy_id', 'mandate_id', 'server_ids', 'parent_id'])('a child cannot choose its %s', async (field) => {
  const { key } = await api.createKey()
  expect(await api.send(ROUTE, { name: 'child', [field]: null }, key)).toEqual(failure(400, new RegExp(field)))
})

test('delegation goes 8 deep', async () => {
  let parent = await api.createKey()
  for (let depth = 1; depth <= 8; depth++) parent = await delegate(parent)
  expect(await api.call(parent.key)).toBe('ok')
  expect(await api.send(ROUTE, { name: 'ninth' }, parent.key)).toEqual(failure(403, /8 deep/))
})

test('a root has 1,000 live keys under it, even when requests race; those under an expired key do not count', async () => {
  const root = await api.createKey()
  await fillUnder(await delegate(root, { expires_at: inHours(1) }), 997)
  const answers = await Promise.all([1, 2, 3, 4].map(() => api.send(ROUTE, { name: 'racer' }, root.key)))
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 200, 403, 403])
  expect((await api.ok('GET /v1/keys')).data).toHaveLength(1001)
  skipHours(2)
  await delegate(root)
})

test('keys that expire at once are bounded by the day, for that root alone', async () => {
  const root = await api.createKey()
  await fillUnder(root, 9999, { expires_at: inHours(-1) })
  const last = await delegate(root)
  expect(await api.send(ROUTE, { name: 'more' }, last.key)).toEqual(failure(403, /24 hours/))
  await delegate(await api.createKey({ name: 'other' }))
  skipHours(25)
  await delegate(last)
})

test('a key with no budget left delegates 60 keys a minute', async () => {
  const root = await api.createKey({ budget_micro_usd: 100 })
  await fillUnder(root, 60, { expires_at: inHours(-1) })
  await delegate(root)
  await api.call(root.key)
  expect(await api.send(ROUTE, { name: 'more' }, root.key)).toEqual(failure(403, /no budget left/))
  skipHours(1)
  await delegate(root)
})
