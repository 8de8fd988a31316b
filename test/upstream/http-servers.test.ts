// Servers on HTTP as they really are: behind balancers, with wrong labels, busy, or particular about versions.
import { describe, expect, test } from 'vitest'
import { testServer } from '../../src/admin/servers/test.ts'
import { startGateway } from '../gateway/fixture.ts'
import { RpcCaller } from '../support/rpc.ts'
import { text } from '../support/upstream.ts'

const onOneUrl = ({ url, secret }) => new RpcCaller(url.replace(/\/servers.*/, ''), secret)

describe('cookies', () => {
  function balance(upstream) {
    let nodes = 0
    upstream.on.initialize = (seen) => {
      const cookies = [`lb=node${++nodes}; Path=/; HttpOnly`, 'gone=1; Max-Age=0']
      seen.reply({ protocolVersion: '2025-11-25' }, { 'mcp-session-id': `on-${nodes}`, 'set-cookie': cookies })
    }
  }

  test('are kept for their session alone, and never reach the caller', async () => {
    const { upstream, agent, callerWith, newKey } = await startGateway()
    balance(upstream)
    const callers = [agent, callerWith(agent.secret), await newKey()]
    const opened = await agent.request('initialize', { protocolVersion: '2025-11-25' })
    expect([...opened.headers].join()).not.toContain('node1')
    for (const caller of callers) await caller.initialize()
    for (const caller of [...callers, onOneUrl(agent), callerWith(agent.secret)]) {
      await caller.call(caller.url.includes('/servers/') ? 'echo' : 'demo__echo')
    }
    const sent = upstream.calls().map(({ headers }) => [headers['mcp-session-id']?.slice(3), headers.cookie])
    expect(sent.pop()).toEqual([undefined, undefined])
    expect(sent).toEqual(sent.map(([node]) => [node, `lb=node${node}`]))
    expect(new Set(sent.map(String)).size).toBe(4)
    expect(upstream.seen.filter((it) => it.message?.method === 'initialize' && it.headers.cookie)).toEqual([])
  })

  test('of a server without sessions are kept for the key, beside a cookie that the operator gave', async () => {
    const { upstream, agent, newKey } = await startGateway({ server: { headers: { cookie: 'own=1' } } })
    upstream.on['tools/call'] = (seen) => seen.reply({}, { 'set-cookie': 'lb=a' })
    for (const caller of [agent, agent, await newKey()]) await caller.call('echo')
    expect(upstream.calls().map(({ headers }) => headers.cookie)).toEqual(['own=1', 'own=1; lb=a', 'own=1'])
  })
})

test.each([
  ['bare JSON labelled as a stream', 'text/event-stream', (json) => `\r\n${json.replaceAll(',', ',\r\n  ')}\r\n`],
  ['a stream labelled as JSON', 'application/json', (json) => `event: message\ndata: ${json}\n\n`],
  ['a stream as Windows writes it', 'text/event-stream', (json) => `\ufeffdata: \ufeff${json}\r\n\r\n`],
  ['a batch', 'application/json', (json) => `[{"jsonrpc":"2.0","method":"notifications/message"},${json}]`],
])('%s is read', async (_name, type, frame) => {
  const { upstream, agent } = await startGateway()
  upstream.on['tools/call'] = (seen) => seen.send(200, frame(seen.resultText(text('ran'))), { 'content-type': type })
  expect(await agent.call('echo')).toMatchObject({ json: { result: text('ran') }, receipt: { status: 'ok' } })
})

test.each([
  [429, () => '17', ''],
  [429, () => '17', '{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"Slow down"}}'],
  [503, () => new Date(Date.now() + 17_900).toUTCString(), ''],
])('the wait that comes with a %i reaches the caller, who pays nothing (%#)', async (status, wait, body) => {
  const { upstream, agent, spent } = await startGateway()
  upstream.on['tools/call'] = (seen) => seen.send(status, body, { 'retry-after': wait() })
  const { headers } = await agent.call('echo')
  expect([headers.get('retry-after'), await spent()]).toEqual([expect.stringMatching(/^1[5-8]$/), 0])
})

test('a server that closes its stream is polled before a long wait, and again if that was too soon', async () => {
  const { upstream, agent } = await startGateway()
  await agent.initialize()
  upstream.on['tools/call'] = (seen) => {
    seen.stream(`id: e1\nretry: ${seen.message.params.arguments.retry}\ndata:\n\n`).response.end()
  }
  upstream.on.GET = (seen) => seen.event(upstream.calls().at(-1).resultText({})).response.end()
  expect((await agent.call('echo', { retry: 60_000 })).receipt.status).toBe('ok')
  void upstream.next('GET').then((seen) => seen.send(409, 'Too soon'))
  expect((await agent.call('echo', { retry: 1 })).receipt.status).toBe('ok')
  expect(upstream.calls()).toHaveLength(2)
})

describe('version negotiation', () => {
  const refusal = (seen, message) =>
    JSON.stringify({ jsonrpc: '2.0', id: seen.message.id, error: { code: -32602, message } })

  test.each([
    ['answers with an older one', '2024-11-05', (seen) => seen.reply({ protocolVersion: '2024-11-05' })],
    ['names what it supports', '2025-03-26', (seen) => seen.send(200, refusal(seen, 'Supported versions: 2025-03-26'))],
    ['only refuses', '2024-11-05', (seen) => seen.send(400, refusal(seen, 'Unsupported protocol version'))],
    ['refuses in plain text', '2025-06-18', (seen) => seen.send(400, 'Bad protocol version')],
  ])('a server that %s is spoken to in %s', async (_name, version, otherwise) => {
    const { upstream, agent, run } = await startGateway()
    const { initialize } = upstream.on
    upstream.on.initialize = (seen) => (seen.message.params.protocolVersion === version ? initialize : otherwise)(seen)
    expect((await run(testServer, { id: 'demo' })).tools).toContain('echo')
    expect((await onOneUrl(agent).call('demo__echo')).receipt.status).toBe('ok')
    expect(upstream.calls()[0].headers['mcp-protocol-version']).toBe(version)
  })

  test.each(['2026-07-28', 'DRAFT-2025-v3', undefined])(
    'one that answers initialize with %s keeps its session',
    async (protocolVersion) => {
      const { upstream, agent } = await startGateway()
      upstream.on.initialize = (seen) => seen.reply({ protocolVersion }, { 'mcp-session-id': 'kept' })
      expect((await onOneUrl(agent).call('demo__echo')).receipt.status).toBe('ok')
      const { headers } = upstream.calls()[0]
      expect([headers['mcp-session-id'], headers['mcp-method']]).toEqual(['kept', undefined])
    },
  )
})
