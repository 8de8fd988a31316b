import { describe, expect, test } from 'vitest'
import { delegateKey } from '../../src/admin/keys/delegate.ts'
import { editKey, resetKey, revokeKey } from '../../src/admin/keys/operations.ts'
import { createMandate, editMandate, revokeMandate } from '../../src/admin/mandates/operations.ts'
import { until } from '../support/wait.ts'
import { PRICE, skipAhead, startGateway } from './fixture.ts'

const DAY = 86_400_000

/** The receipt's status or else the refusal's code, for each of these callers in turn. */
async function outcomes(...callers) {
  const all = []
  for (const caller of callers) {
    const { receipt, code } = await caller.call('echo')
    all.push(receipt?.status ?? code)
  }
  return all
}

async function childOf({ store, gateway, callerWith }, parent, input = {}) {
  const { id, key } = await delegateKey(store, await gateway.authenticate(parent.secret), { name: 'child', ...input })
  return Object.assign(callerWith(key), { id, secret: key })
}

describe('a budget', () => {
  test('for 5 lets exactly 5 of 20 through at once, and gets back what failed', async () => {
    const { agent, upstream, store, spent, records } = await startGateway({ key: { budget_micro_usd: 5 * PRICE } })
    const usual = upstream.on['tools/call']
    upstream.on['tools/call'] = () => {}
    const calls = Array.from({ length: 20 }, () => agent.call('echo'))
    await until(async () => expect([upstream.seen.length, (await records('mcp_refusal')).length]).toEqual([5, 15]))
    const [first, second, third, failing, refusing] = upstream.seen
    for (const seen of [first, second, third]) seen.reply({})
    failing.send(500)
    refusing.send(429)
    const statuses = (await Promise.all(calls)).map(({ status }) => status).sort()
    expect(statuses).toEqual([200, 200, 200, ...Array(15).fill(402), 502, 502])
    expect([await spent(), await store.ledger.openHolds()]).toEqual([3 * PRICE, []])
    upstream.on['tools/call'] = usual
    expect(await outcomes(agent, agent, agent)).toEqual(['ok', 'ok', 'budget_exceeded'])
  })

  test.each([
    ['day', 1, 'ok'],
    ['week', 7, 'ok'],
    ['month', 31, 'ok'],
    ['total', 400, 'budget_exceeded'],
  ])('by the %s, %i days later: %s', async (budget_period, days, later) => {
    skipAhead(0)
    const { agent } = await startGateway({ key: { budget_micro_usd: PRICE, budget_period } })
    expect(await outcomes(agent, agent)).toEqual(['ok', 'budget_exceeded'])
    skipAhead(days * DAY)
    expect(await outcomes(agent)).toEqual([later])
  })

  test("is charged a tool's own price, under no other spelling", async () => {
    const options = { server: { tool_prices: { add: 700 } }, key: { budget_micro_usd: 1000 } }
    const { agent, spent, upstream } = await startGateway(options)
    expect((await agent.call('add')).receipt.cost_micro_usd).toBe(700)
    expect((await agent.call('add')).code).toBe('budget_exceeded')
    expect((await agent.call('ADD')).code).toBe('policy_denied')
    expect((await agent.call('echo')).receipt.cost_micro_usd).toBe(PRICE)
    expect([await spent(), upstream.seen.length]).toEqual([800, 2])
  })
})

test('a rate limit counts calls and reads, and says when to retry', async () => {
  const { agent, upstream } = await startGateway({ key: { rate_per_minute: 2 } })
  await agent.call('echo')
  await agent.request('prompts/get', { name: 'greet' })
  const refused = await agent.call('echo')
  expect(refused).toMatchObject({ status: 429, code: 'rate_limited' })
  expect((await agent.request('prompts/get', { name: 'greet' })).code).toBe('rate_limited')
  expect(upstream.seen).toHaveLength(2)
  skipAhead(Number(refused.headers.get('retry-after')) * 1000)
  expect(await outcomes(agent)).toEqual(['ok'])
})

describe('a breaker', () => {
  const key = { breaker_micro_usd_per_minute: 2 * PRICE }

  test('stays open, for reads too, until it is reset', async () => {
    const { agent, run } = await startGateway({ key })
    expect(await outcomes(agent, agent, agent)).toEqual(['ok', 'ok', 'breaker_open'])
    skipAhead(DAY)
    expect((await agent.request('prompts/get', { name: 'greet' })).code).toBe('breaker_open')
    await run(resetKey, { id: agent.id })
    expect(await outcomes(agent)).toEqual(['ok'])
  })

  test('counts a free failure that was delivered', async () => {
    const { agent, upstream } = await startGateway({ key })
    upstream.on['tools/call'] = (seen) => seen.send(500)
    expect(await outcomes(agent, agent, agent)).toEqual(['error', 'error', 'breaker_open'])
  })

  test('does not count one that was not', async () => {
    const { agent, upstream } = await startGateway({ key })
    upstream.stop()
    expect(await outcomes(agent, agent, agent)).toEqual(['error', 'error', 'error'])
  })
})

test("a mandate's keys share its budget and its rules as they are now, and die with it", async () => {
  const { run, newKey } = await startGateway()
  const { id } = await run(createMandate, { name: 'team', budget_micro_usd: 2 * PRICE })
  const [one, other] = [await newKey({ mandate_id: id }), await newKey({ mandate_id: id })]
  expect(await outcomes(one, other, one, other)).toEqual(['ok', 'ok', 'budget_exceeded', 'budget_exceeded'])
  await run(editMandate, { id, budget_micro_usd: null, allowed_tools: ['add'] })
  expect(await outcomes(one)).toEqual(['policy_denied'])
  expect((await other.call('add')).receipt.status).toBe('ok')
  await run(revokeMandate, { id })
  expect(await outcomes(one, other)).toEqual(['key_revoked', 'key_revoked'])
})

describe('a delegated key', () => {
  test("counts in its own budget and every ancestor's", async () => {
    const home = await startGateway({ key: { budget_micro_usd: 2 * PRICE } })
    const child = await childOf(home, home.agent, { budget_micro_usd: 100 * PRICE })
    const grandchild = await childOf(home, child, { budget_micro_usd: PRICE })
    expect(await outcomes(grandchild, grandchild, child, child)).toEqual([
      'ok',
      'budget_exceeded',
      'ok',
      'budget_exceeded',
    ])
    expect(await Promise.all([home.agent, child, grandchild].map(({ id }) => home.spent(id)))).toEqual([200, 200, 100])
  })

  test.each([
    ['policy_denied', editKey, { allowed_tools: ['add'] }],
    ['unknown_server', editKey, { server_ids: [] }],
    ['breaker_open', editKey, { breaker_micro_usd_per_minute: 1 }],
    ['key_revoked', revokeKey, {}],
  ])('gets %s after a change two keys up', async (code, operation, input) => {
    const home = await startGateway()
    const grandchild = await childOf(home, await childOf(home, home.agent), { allowed_tools: ['echo'] })
    expect(await outcomes(grandchild)).toEqual(['ok'])
    await home.run(operation, { id: home.agent.id, ...input })
    expect(await outcomes(grandchild)).toEqual([code])
    expect(home.upstream.seen).toHaveLength(1)
  })

  test("shares its root's rate and expiry", async () => {
    const home = await startGateway({
      key: { rate_per_minute: 1, expires_at: new Date(Date.now() + DAY).toISOString() },
    })
    const child = await childOf(home, home.agent)
    expect(await outcomes(home.agent, child)).toEqual(['ok', 'rate_limited'])
    skipAhead(2 * DAY)
    expect(await outcomes(child)).toEqual(['key_expired'])
  })
})
