import { beforeEach, describe, expect, test } from 'vitest'
import { failure, inHours, skipHours, useApi } from './api.ts'

const api = useApi()
beforeEach(async () => {
  await api.addServer()
})

const maxOfA = (maximum: number) => [{ tool: 'add', schema: { properties: { a: { maximum } } } }]

describe('a key', () => {
  test('is shown once, and its name is free again once it is revoked', async () => {
    const { id, key } = await api.createKey()
    expect(key).toMatch(/^sk-sable_[\w-]{43}$/)
    expect(await api.send('POST /v1/keys', { name: 'agent' })).toEqual(failure(409, /already a key/))
    const revoked = await api.ok('DELETE /v1/keys/agent')
    expect(await api.ok('DELETE /v1/keys/agent')).toEqual(revoked)
    expect(await api.call(key)).toBe('key_revoked')
    await api.createKey()
    const listed = await api.ok('GET /v1/keys')
    expect(listed.data).toMatchObject([{ id, status: 'revoked' }, { status: 'active' }])
    expect(JSON.stringify(listed) + api.files()).not.toContain(key)
    const actions = (await api.changes()).map(({ action }) => action)
    expect(actions).toEqual(['server.add', 'key.create', 'key.revoke', 'key.create'])
  })

  test('gets a later budget counted from what it has spent', async () => {
    const { key } = await api.createKey()
    await api.call(key)
    const edit = (body: object) => api.ok('PATCH /v1/keys/agent', body)
    expect(await edit({ budget_micro_usd: 150, budget_period: 'month' })).toMatchObject({ remaining_micro_usd: 50 })
    expect(await api.call(key)).toBe('budget_exceeded')
    expect(await edit({ budget_micro_usd: 300 })).toMatchObject({ budget_period: 'month', spent_micro_usd: 100 })
    expect(await edit({ name: 'agent' })).toMatchObject({ budget_micro_usd: 300 })
    expect(await edit({ budget_micro_usd: null })).toMatchObject({ budget_period: null, remaining_micro_usd: null })
  })

  test('works until it expires, in whatever zone that was given', async () => {
    const expires_at = inHours(1 - 5).replace('Z', '-05:00')
    const { key } = await api.createKey({ expires_at })
    expect(await api.call(key)).toBe('ok')
    skipHours(2)
    expect([await api.call(key), (await api.ok('GET /v1/keys/agent')).status]).toEqual(['key_expired', 'expired'])
  })

  test('follows its servers through a rename, but not to a new one of the same name', async () => {
    const { key } = await api.createKey({ server_ids: ['mock'] })
    await api.ok('PATCH /v1/mcp-servers/mock', { name: 'renamed' })
    expect(await api.call(key, 'echo', {}, 'renamed')).toBe('ok')
    await api.ok('DELETE /v1/mcp-servers/renamed')
    await api.addServer({ name: 'renamed' })
    expect(await api.call(key, 'echo', {}, 'renamed')).toBe('unknown_server')
    expect(await api.ok('GET /v1/keys/agent')).toMatchObject({ server_ids: [] })
  })

  test.each([
    [{ name: 'a\u001b[2J' }, 400, /control/],
    [{ name: 'key_0123456789abcdef' }, 400, /look like an id/],
    [{ budget_micro_usd: -1 }, 400, /budget_micro_usd/],
    [{ budget_micro_usd: 0.5 }, 400, /budget_micro_usd/],
    [{ budget_period: 'day' }, 400, /budget_period/],
    [{ expires_at: '2020-01-01T00:00:00Z' }, 400, /future/],
    [{ expires_at: '2999-02-30T00:00:00Z' }, 400, /expires_at/],
    [{ server_ids: ['nope'] }, 400, /no server "nope"/],
    [{ policy_id: 'nope' }, 400, /no policy "nope"/],
    [{ mandate_id: 'nope', allowed_tools: ['echo'] }, 400, /no mandate "nope"/],
  ])('is not made from %j', async (fields, status, cause) => {
    expect(await api.send('POST /v1/keys', { name: 'agent', ...fields })).toEqual(failure(status, cause))
    expect([await api.store.keys.all(), await api.store.policies.all()]).toEqual([[], []])
  })
})

describe('rules', () => {
  test("a key's own stay out of the list of policies, and out of other keys' reach", async () => {
    const { key } = await api.createKey({ allowed_tools: [] })
    expect(await api.call(key)).toBe('policy_denied')
    expect(await api.ok('GET /v1/policies')).toEqual({ data: [] })
    const [own] = await api.store.policies.all()
    expect(await api.send('POST /v1/keys', { name: 'b', policy_id: own.id })).toEqual(failure(409, /own rules/))
    await api.ok('PATCH /v1/keys/agent', { allowed_tools: ['echo'] })
    expect([await api.call(key), await api.call(key, 'add')]).toEqual(['ok', 'policy_denied'])
  })

  test('a policy binds its keys as it changes, and stays while one has it', async () => {
    await api.ok('POST /v1/policies', { name: 'readers', allowed_tools: ['mock/echo'] })
    const { key } = await api.createKey({ policy_id: 'readers' })
    expect(await api.call(key, 'add')).toBe('policy_denied')
    await api.ok('PATCH /v1/policies/readers', { allowed_tools: ['add'] })
    expect([await api.call(key), await api.call(key, 'add')]).toEqual(['policy_denied', 'ok'])
    expect(await api.send('DELETE /v1/policies/readers')).toEqual(failure(409, /"agent" has this policy/))
    await api.ok('PATCH /v1/keys/agent', { policy_id: null, allowed_tools: ['echo'] })
    await api.ok('DELETE /v1/policies/readers')
    expect([await api.call(key), await api.call(key, 'add')]).toEqual(['ok', 'policy_denied'])
  })

  test('a key has a policy or rules of its own, never both', async () => {
    await api.ok('POST /v1/policies', { name: 'readers' })
    const both = { name: 'agent', policy_id: 'readers', allowed_tools: ['echo'] }
    expect(await api.send('POST /v1/keys', both)).toEqual(failure(400, /not both/))
    await api.createKey({ allowed_tools: ['echo'] })
    expect(await api.ok('PATCH /v1/keys/agent', { policy_id: 'readers' })).toMatchObject({ allowed_tools: null })
    for (const allowed_tools of [['echo'], null]) {
      expect(await api.send('PATCH /v1/keys/agent', { allowed_tools })).toEqual(failure(400, /not both/))
    }
  })

  test('argument rules can be added to, or replaced', async () => {
    const { key } = await api.createKey({ argument_rules: maxOfA(5) })
    await api.ok('PATCH /v1/keys/agent', { add_argument_rules: maxOfA(9) })
    expect(await api.call(key, 'add', { a: 7 })).toBe('policy_denied')
    await api.ok('PATCH /v1/keys/agent', { argument_rules: maxOfA(9) })
    expect(await api.call(key, 'add', { a: 7 })).toBe('ok')
  })
})

test('the keys of a mandate share its budget and tools, and end with it', async () => {
  await api.ok('POST /v1/mandates', { name: 'job', budget_micro_usd: 100, allowed_tools: ['echo'] })
  const one = await api.createKey({ mandate_id: 'job' })
  const other = await api.createKey({ name: 'other', mandate_id: 'job' })
  const outcomes = [await api.call(one.key, 'add'), await api.call(one.key), await api.call(other.key)]
  expect(outcomes).toEqual(['policy_denied', 'ok', 'budget_exceeded'])
  expect(await api.ok('PATCH /v1/mandates/job', { budget_micro_usd: 250 })).toMatchObject({ remaining_micro_usd: 150 })
  await api.ok('DELETE /v1/mandates/job')
  expect([await api.call(other.key), (await api.ok('GET /v1/keys/other')).status]).toEqual(['key_revoked', 'revoked'])
  expect(await api.send('POST /v1/keys', { name: 'late', mandate_id: 'job' })).toEqual(failure(409, /revoked/))
  expect(await api.ok('POST /v1/mandates', { name: 'job' })).toMatchObject({ status: 'active', spent_micro_usd: 0 })
})

test.each(['keys/agent', 'mandates/job'])('the breaker of %s stays open until it is reset', async (owner) => {
  await api.ok('POST /v1/mandates', { name: 'job' })
  const { key } = await api.createKey({ mandate_id: 'job' })
  await api.ok(`PATCH /v1/${owner}`, { breaker_micro_usd_per_minute: 150 })
  expect([await api.call(key), await api.call(key)]).toEqual(['ok', 'breaker_open'])
  skipHours(1)
  expect(await api.ok(`GET /v1/${owner}`)).toMatchObject({ breaker_open: true })
  expect(await api.ok(`POST /v1/${owner}/reset`)).toMatchObject({ breaker_open: false, spent_micro_usd: 100 })
  expect(await api.call(key)).toBe('ok')
})

test('the kill switch stops calls and delegation, and is recorded once', async () => {
  const { key } = await api.createKey()
  await api.ok('POST /v1/kill-switch', { paused: true })
  await api.ok('POST /v1/kill-switch', { paused: true })
  expect(await api.ok('GET /v1/kill-switch')).toMatchObject({ paused: true, paused_by: 'api' })
  expect([await api.call(key), api.upstream.calls()]).toEqual(['paused', []])
  expect(await api.send('POST /v1/keys/delegate', { name: 'child' }, key)).toEqual(failure(403, /paused/))
  await api.ok('POST /v1/kill-switch', { paused: false })
  expect(await api.call(key)).toBe('ok')
  expect((await api.changes()).slice(2)).toMatchObject([{ action: 'pause' }, { action: 'resume' }])
})
