import { expect, test } from 'vitest'
import { delegateKey } from '../../src/admin/keys/delegate.ts'
import { createKey, revokeKey } from '../../src/admin/keys/operations.ts'
import { usage } from '../../src/admin/ledger/usage.ts'
import { loadAgent } from '../../src/gateway/keys/agent.ts'
import { DAY_MS } from '../../src/policy/periods.ts'
import { skipAhead } from '../gateway/fixture.ts'
import { call } from './calls.ts'
import { adminOf, newHome } from './fixture.ts'

test('delegated keys go a day after they end, with their rules and meters, and their records keep their names', async () => {
  const store = await newHome().open()
  const delegate = async ({ id }, input) => delegateKey(store, await loadAgent(store, await store.keys.byId(id)), input)
  const [root, revoked] = [
    await createKey(adminOf(store), { name: 'root' }),
    await createKey(adminOf(store), { name: 'revoked' }),
  ]
  const brief = await delegate(root, {
    name: 'brief',
    expires_at: new Date(Date.now() + 60_000).toISOString(),
    allowed_tools: ['echo'],
  })
  await delegate(brief, { name: 'under-brief' })
  await delegate(root, { name: 'lasting' })
  await delegate(revoked, { name: 'under-revoked' })
  await revokeKey(adminOf(store), { id: revoked.id })
  await call(store, { key_id: brief.id })
  const names = async () => (await store.keys.all()).map(({ name }) => name)

  skipAhead(DAY_MS - 60_000)
  await store.removeExpired()
  expect(await names()).toHaveLength(6)
  skipAhead(180_000)
  await store.removeExpired()
  expect(await names()).toEqual(['root', 'revoked', 'lasting'])
  expect([await store.policies.all(), await store.db.connection.all('SELECT * FROM meters')]).toEqual([[], []])
  expect((await usage(adminOf(store), { by: 'key' })).data).toMatchObject([{ id: brief.id, name: 'brief', calls: 1 }])
})

test('a clock that is a year ahead for a while deletes nothing that has long to live', async () => {
  const store = await newHome().open()
  const root = await loadAgent(store, await store.keys.byId((await createKey(adminOf(store), { name: 'root' })).id))
  const [now, tokens] = [Date.now(), store.documents({ name: 'tokens' })]
  await delegateKey(store, root, { name: 'weekly', expires_at: new Date(now + 7 * DAY_MS).toISOString() })
  await tokens.put('weekly', 1, { expiresAt: now + 7 * DAY_MS })
  await tokens.put('brief', 2, { expiresAt: now + 60_000 })
  skipAhead(365 * DAY_MS)
  await store.removeExpired()
  expect(await tokens.get('weekly')).toBeUndefined()
  skipAhead(-365 * DAY_MS)
  expect([await store.keys.countLiveUnder(root.key.id, Date.now()), await tokens.list()]).toMatchObject([
    1,
    [{ key: 'weekly' }],
  ])
})
