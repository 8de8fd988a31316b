import { once } from 'node:events'
import { describe, expect, test } from 'vitest'
import { delegateKey } from '../../src/admin/keys/delegate.ts'
import { usage } from '../../src/admin/ledger/usage.ts'
import { text } from '../support/upstream.ts'
import { until } from '../support/wait.ts'
import { callOf, dial, rawRequest, skipAhead, startGateway } from './fixture.ts'

const REFUSAL = { event: 'mcp_tool_blocked', code: 'policy_denied', reason: 'No.' }
const times = (count: number, work: (index: number) => Promise<unknown>) =>
  Promise.all(Array.from({ length: count }, (_, index) => work(index)))

describe('what one key can make the gateway hold in memory', () => {
  const LARGE = JSON.stringify(text('x'.repeat(3_900_000)))
  const CALL = JSON.stringify({ jsonrpc: '2.0', ...callOf(1) })
  const upload = (agent, length) =>
    dial(agent, rawRequest(agent, {}).replace('content-length: 0', `content-length: ${length}`))

  test('uploads that never finish are refused past the bound, while another key is served', async () => {
    const { agent, gateway, newKey } = await startGateway()
    const unfinished = Array.from({ length: 10 }, () => upload(agent, 9 << 20))
    await until(() => expect(gateway.heldBytes.total).toBeGreaterThan(90 << 20))
    const [answer] = await once(upload(agent, 9 << 20), 'data')
    expect(String(answer)).toMatch(/^HTTP\/1.1 429 .*at most 100 MB/s)
    expect((await (await newKey()).call('echo', { text: 'x'.repeat(9 << 20) })).receipt.status).toBe('ok')
    for (const socket of unfinished) socket.destroy()
    await until(() => expect(gateway.heldBytes.total).toBe(0))
  })

  test('answers that are never read stay within it, and are freed with their connection', async () => {
    const { agent, gateway, upstream, newKey, records } = await startGateway()
    upstream.on['tools/call'] = (seen) => seen.reply(LARGE)
    const socket = dial(agent, rawRequest(agent, { body: CALL }).repeat(40)).pause()
    await until(() => expect(gateway.heldBytes.total).toBeGreaterThan(75e6))
    expect((await (await newKey()).call('echo')).receipt.status).toBe('ok')
    expect(gateway.heldBytes.total).toBeLessThan(105e6)
    socket.destroy()
    await until(async () => expect([gateway.heldBytes.total, (await records('mcp_call')).length]).toEqual([0, 41]))
  })

  test('a caller that reads its answers loses none, though together they are over the bound', async () => {
    const { agent, upstream, gateway } = await startGateway()
    upstream.on['tools/call'] = () => {}
    const statuses = times(32, async () => {
      const response = await agent.open(CALL)
      await response.arrayBuffer()
      return response.status
    })
    await until(() => expect(upstream.calls()).toHaveLength(32))
    for (const seen of upstream.calls()) seen.reply(LARGE)
    expect(new Set(await statuses)).toEqual(new Set([200]))
    await until(() => expect(gateway.heldBytes.shares.size).toBe(0))
  })
})

describe('what one key can add to the ledger', () => {
  test('past 600 refusals a minute under one root key, the rest are counted within seconds', async () => {
    const { agent, gateway, store, newKey, callerWith, records } = await startGateway({ server: { allowed_tools: [] } })
    const root = await gateway.authenticate(agent.secret)
    const child = await delegateKey(store, root, { name: 'child' })
    await times(599, () => gateway.recordRefusal(root, REFUSAL))
    const bystander = await newKey()
    for (const caller of [agent, agent, callerWith(child.key), callerWith(child.key), bystander]) {
      expect((await caller.call('echo')).code).toBe('policy_denied')
    }
    const since = async (index) => (await records('mcp_refusal')).slice(index)
    skipAhead(3100)
    await until(async () => expect(await since(599)).toHaveLength(4))
    const counts = (await since(599)).map(({ key_id, count }) => `${key_id} ${count}`)
    expect(counts.sort()).toEqual(
      [`${agent.id} undefined`, `${bystander.id} undefined`, `${agent.id} 1`, `${child.id} 2`].sort(),
    )
    skipAhead(61_000)
    await agent.call('echo')
    expect(await since(603)).toMatchObject([{ code: 'policy_denied' }])
  })

  test('a flood counts under its own run, and so does the next run', async () => {
    const { agent, gateway, run } = await startGateway()
    const root = await gateway.authenticate(agent.secret)
    await times(1498, () => gateway.recordRefusal(root, { ...REFUSAL, run_id: 'first' }))
    await gateway.recordRefusal(root, { ...REFUSAL, run_id: 'second' })
    await gateway.close(0)
    const { data } = await run(usage, { by: 'run' })
    expect(Object.fromEntries(data.map(({ id, refusals }) => [id, refusals]))).toEqual({ first: 1498, second: 1 })
  })

  test('made-up names stop reaching the sums, which pruning keeps', async () => {
    const { agent, gateway, run } = await startGateway()
    const root = await gateway.authenticate(agent.secret)
    await times(500, (index) => gateway.recordRefusal(root, { ...REFUSAL, tool: String(index).padEnd(256, 'x') }))
    const { data, total } = await run(usage, { by: 'tool' })
    expect([data.length, total.refusals]).toEqual([129, 500])
  })

  test.each([
    ['no budget left', 0, 2],
    ['some budget left', 100, 4],
  ])('with %s, reads beside 598 refusals leave records', async (_name, budget_micro_usd, recorded) => {
    const { agent, gateway, records, upstream } = await startGateway({ key: { budget_micro_usd } })
    const root = await gateway.authenticate(agent.secret)
    await times(598, () => gateway.recordRefusal(root, REFUSAL))
    const codes = []
    while (codes.length < 4) codes.push((await agent.request('resources/read', { uri: 'a:b' })).code)
    expect(codes.slice(recorded)).toEqual(Array(4 - recorded).fill('rate_limited'))
    expect([(await records('mcp_read')).length, upstream.seen.length]).toEqual([recorded, recorded])
  })
})
