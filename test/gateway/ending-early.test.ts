import { describe, expect, test } from 'vitest'
import { revokeKey } from '../../src/admin/keys/operations.ts'
import { setKillSwitch } from '../../src/admin/kill-switch.ts'
import { removeServer } from '../../src/admin/servers/remove.ts'
import { collect, eventsOf } from '../support/rpc.ts'
import { text } from '../support/upstream.ts'
import { until } from '../support/wait.ts'
import { callOf, dial, modern, PRICE, progress, rawRequest, skipAhead, startGateway } from './fixture.ts'

const cancellation = (requestId) => ({ method: 'notifications/cancelled', params: { requestId } })
const cancelledIds = (upstream) =>
  upstream.seen
    .filter(({ message }) => message?.method === 'notifications/cancelled')
    .map(({ message }) => message.params.requestId)
const CANCELLED = { status: 'cancelled', cost_micro_usd: PRICE, result_fp: null }
const revoke = ({ run, agent }) => run(revokeKey, { id: agent.id })

describe('cancellation up to 2025-11-25', () => {
  test.each([true, false])('a notification ends the call, which is billed (in a session: %s)', async (inSession) => {
    const { agent, upstream } = await startGateway()
    if (inSession) await agent.initialize()
    const calling = agent.send(callOf('slow'))
    const call = await upstream.next()
    expect((await agent.send(cancellation('slow'))).status).toBe(202)
    expect(await calling).toMatchObject({ code: 'cancelled', receipt: CANCELLED })
    await call.closed
    expect(cancelledIds(upstream)).toEqual(['slow'])
  })

  test("another key's notification cancels nothing", async () => {
    const { agent, upstream, newKey } = await startGateway()
    const calling = agent.send(callOf(1))
    const call = await upstream.next()
    expect((await (await newKey()).send(cancellation(1))).status).toBe(202)
    call.reply({})
    expect((await calling).receipt.status).toBe('ok')
    expect(cancelledIds(upstream)).toEqual([])
  })

  test('in a session, an id that two calls share cancels both, and neither goes unbilled', async () => {
    const { agent, upstream } = await startGateway()
    await agent.initialize()
    upstream.on['tools/call'] = () => {}
    const calls = [agent.send(callOf(7)), agent.send(callOf(7))]
    await until(() => expect(upstream.calls()).toHaveLength(2))
    await agent.send(cancellation(7))
    expect(await Promise.all(calls)).toMatchObject([{ receipt: CANCELLED }, { receipt: CANCELLED }])
    const sentIds = upstream.calls().map(({ message }) => message.id)
    await until(() => expect(new Set(cancelledIds(upstream))).toEqual(new Set(sentIds)))
  })

  test('deleting the session cancels its calls, which are billed', async () => {
    const { agent, upstream } = await startGateway()
    await agent.initialize()
    const calling = agent.call('echo')
    const call = (await upstream.next()).stream()
    upstream.on.DELETE = (seen) => call.response.end() && seen.send(200)
    await agent.send(undefined, { method: 'DELETE' })
    expect((await calling).receipt).toMatchObject(CANCELLED)
  })

  test('a dropped connection does not cancel: the call goes on to its receipt', async () => {
    const { agent, upstream, gateway, settled } = await startGateway()
    await agent.initialize()
    const leaving = new AbortController()
    agent.call('echo', {}, { signal: leaving.signal }).catch(() => {})
    const call = await upstream.next()
    leaving.abort()
    await until(() => expect(gateway.inFlight.list()[0].caller.isGone).toBe(true))
    call.event(progress(1)).reply(text('done'))
    expect(await settled()).toMatchObject({ status: 'ok', cost_micro_usd: PRICE })
    expect(cancelledIds(upstream)).toEqual([])
  })
})

test('from 2026-07-28 a dropped connection cancels, and is passed on as one', async () => {
  const { agent, upstream, settled } = await startGateway()
  const leaving = new AbortController()
  agent.send(...modern('tools/call', { name: 'echo' }, { signal: leaving.signal })).catch(() => {})
  const call = await upstream.next()
  leaving.abort()
  await call.closed
  expect(await settled()).toMatchObject(CANCELLED)
  expect(upstream.seen).toHaveLength(1)
})

test.each([
  ['a revocation', revoke, 'key_revoked'],
  ['a pause', ({ run }) => run(setKillSwitch, { paused: true }), 'paused'],
  ['a shutdown', ({ gateway }) => gateway.close(0), 'interrupted'],
])('%s cuts a call short, with a last event and a billed receipt', async (_name, act, code) => {
  const home = await startGateway()
  await home.agent.initialize()
  const opening = home.agent.open(callOf(3))
  const call = (await home.upstream.next()).event(progress(1))
  const events = collect(eventsOf(await opening))
  await act(home)
  const sable_receipt = { status: 'interrupted', cost_micro_usd: PRICE }
  const data = { code, sable_receipt }
  const last = code === 'paused' ? { result: { isError: true, _meta: { sable_refusal: data } } } : { error: { data } }
  expect(await events).toMatchObject([progress(1), { id: 3, ...last }])
  await call.closed
  if (code !== 'interrupted') await until(() => expect(cancelledIds(home.upstream)).toEqual([3]))
})

test('a change of address lets a call in flight finish', async () => {
  const { agent, upstream, editServer } = await startGateway()
  const calling = agent.call('echo')
  const call = await upstream.next()
  await editServer({ url: `${upstream.url}/v2` })
  await agent.call('add')
  call.reply({})
  expect((await calling).receipt.status).toBe('ok')
  expect(upstream.calls().map(({ url }) => url)).toEqual(['/mcp', '/mcp/v2'])
})

describe('a listening stream', () => {
  test.each([
    ['its key is revoked', revoke],
    ['its key expires', () => skipAhead(7_200_000)],
    ['its server is disabled', ({ editServer }) => editServer({ enabled: false })],
    ['its server is removed', ({ run }) => run(removeServer, { id: 'demo' })],
  ])('ends at both ends when %s', async (_name, act) => {
    const home = await startGateway({ key: { expires_at: new Date(Date.now() + 3_600_000).toISOString() } })
    const opening = home.agent.open(undefined, { method: 'GET' })
    const stream = (await home.upstream.next('GET')).stream()
    const events = collect(eventsOf(await opening))
    await act(home)
    expect(await events).toEqual([])
    await stream.closed
  })

  test('of 2026-07-28 ends with the reason', async () => {
    const home = await startGateway()
    const opening = home.agent.open(...modern('subscriptions/listen', { notifications: { toolsListChanged: true } }))
    const stream = (await home.upstream.next('subscriptions/listen')).event({
      method: 'notifications/subscriptions/acknowledged',
    })
    const events = collect(eventsOf(await opening))
    await revoke(home)
    expect((await events).at(-1)).toMatchObject({ id: 1, error: { data: { code: 'key_revoked' } } })
    await stream.closed
  })

  test('ends at the server when its caller leaves, even one that was pipelined', async () => {
    const { agent, upstream, gateway } = await startGateway()
    upstream.on.GET = (seen) => seen.stream()
    const socket = dial(agent, rawRequest(agent, { method: 'GET' }).repeat(2))
    await until(() => expect(upstream.seen).toHaveLength(2))
    socket.destroy()
    await until(() => expect(gateway.inFlight.size).toBe(0))
    await Promise.all(upstream.seen.map(({ closed }) => closed))
  })
})
