import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest'
import { newServer } from '../../src/admin/servers/defaults.ts'
import { ownRequest } from '../../src/upstream/client/requests.ts'
import { Upstream } from '../../src/upstream/upstream.ts'
import { readJson } from '../../src/wire/json.ts'

const SECOND = 1000
const PROGRESS = { method: 'notifications/progress' }

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] }))
afterEach(() => void vi.useRealTimers())

/** Sends one request, in a session, to a transport that the test plays. The timeout is the default, 60 s. */
function ask({ listener = {}, listening = false } = {}) {
  const sent = []
  const transport = {
    credentials: () => [],
    send(request, sink) {
      const sending = { pause: vi.fn(), resume: vi.fn(), abort: vi.fn() }
      const say = (message) => sink.message(Buffer.from(JSON.stringify({ jsonrpc: '2.0', ...message })))
      sent.push({ message: request.message.value(), sink, say, ...sending })
      sink.delivered()
      return sending
    },
  }
  const upstream = new Upstream(newServer('demo'), transport)
  const outgoing = ownRequest({ keyId: 'key', headers: { 'mcp-session-id': 'session' } }, 'tools/call')
  const exchange = upstream.ask({ ...outgoing, listening }, listener)
  const [server] = sent
  server.sink.head(200, {})
  let ending = 'waiting'
  void exchange.outcome.then(({ failure }) => {
    ending = failure?.message ?? 'answered'
  })
  /** How the request stands once this much more time has passed. */
  const pass = (seconds: number) => vi.advanceTimersByTimeAsync(seconds * SECOND).then(() => ending)
  return { upstream, outgoing, exchange, server, sent, pass }
}

describe('the limit on silence', () => {
  test('ends a call and cancels it in its session', async () => {
    const { server, sent, pass } = ask()
    expect(await pass(59)).toBe('waiting')
    expect(await pass(1)).toContain('within 60 s')
    expect(server.abort).toHaveBeenCalled()
    expect(sent[1].message).toMatchObject({
      method: 'notifications/cancelled',
      params: { requestId: server.message.id },
    })
  })

  test('is renewed by progress, so a slow tool finishes', async () => {
    const { server, pass } = ask()
    for (let step = 0; step < 10; step++) await pass(50).then(() => server.say(PROGRESS))
    server.say({ id: server.message.id, result: {} })
    expect(await pass(0)).toBe('answered')
  })

  test('is renewed for an hour at most', async () => {
    const { server, pass } = ask()
    for (let step = 0; step < 71; step++) await pass(50).then(() => server.say(PROGRESS))
    expect(await pass(49)).toBe('waiting')
    expect(await pass(1)).toContain('within 3600 s')
  })

  test('is not renewed by a log message', async () => {
    const { server, pass } = ask()
    await pass(50)
    server.say({ method: 'notifications/message' })
    expect(await pass(10)).toContain('within 60 s')
  })

  test('waits while the caller owes a reply', async () => {
    const listener = { isWaitingOnCaller: () => true }
    const { pass } = ask({ listener })
    expect(await pass(600)).toBe('waiting')
    listener.isWaitingOnCaller = () => false
    expect(await pass(60)).toContain('within 60 s')
  })

  test('stands still while the caller does not read, and then runs on', async () => {
    const { exchange, pass } = ask()
    await pass(40)
    exchange.pause()
    expect(await pass(600)).toBe('waiting')
    exchange.resume()
    expect(await pass(19)).toBe('waiting')
    expect(await pass(2)).toContain('within 60 s')
  })

  test('does not apply to a listening stream', async () => {
    expect(await ask({ listening: true }).pass(86_400)).toBe('waiting')
  })
})

test('a stream that stays open after its response is hung up on', async () => {
  const { server, pass } = ask()
  server.say({ id: server.message.id, result: {} })
  expect(await pass(0)).toBe('answered')
  expect(server.abort).not.toHaveBeenCalled()
  await pass(1)
  expect(server.abort).toHaveBeenCalled()
})

test('a flood of requests from the server ends the call instead of taking a connection each', async () => {
  const { server, sent, pass } = ask()
  for (let id = 0; id < 5000; id++) server.say({ id, method: 'ping' })
  expect(await pass(0)).toContain('too many requests')
  expect(sent.filter(({ message }) => message.result)).toHaveLength(100)
})

test('a request in the answer to a reply is not replied to', () => {
  const { server, sent } = ask()
  server.say({ id: 1, method: 'ping' })
  sent[1].sink.head(200, {})
  sent[1].say({ id: 2, method: 'ping' })
  expect(sent).toHaveLength(2)
})

test('a number and its string count as one id within a session, and as two in two sessions', () => {
  const { upstream, outgoing, sent } = ask()
  for (const [id, session] of [
    [5, 'a'],
    ['5', 'a'],
    [5, 'b'],
  ]) {
    const message = readJson(Buffer.from(JSON.stringify({ jsonrpc: '2.0', id, method: 'ping' })))
    upstream.ask({ ...outgoing, message, id: message.get('id'), headers: { 'mcp-session-id': session } })
  }
  expect(sent.slice(1).map(({ message }) => message.id)).toEqual([5, expect.stringMatching(/^sablegw_/), 5])
})
