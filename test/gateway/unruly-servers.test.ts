import { once } from 'node:events'
import { Readable } from 'node:stream'
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib'
import { describe, expect, onTestFinished, test } from 'vitest'
import { addServer } from '../../src/admin/servers/add.ts'
import { showServer } from '../../src/admin/servers/show.ts'
import { collect, eventsOf } from '../support/rpc.ts'
import { startUpstream, text } from '../support/upstream.ts'
import { until } from '../support/wait.ts'
import { callOf, modern, PRICE, progress, startGateway } from './fixture.ts'

const MIB = 2 ** 20
const OVERSIZED = {
  status: 502,
  code: 'upstream_unusable',
  receipt: { status: 'upstream_error', cost_micro_usd: PRICE },
}
const UNUSABLE = { status: 502, code: 'upstream_unusable', receipt: { status: 'interrupted', cost_micro_usd: 100 } }

function pour(seen, type: string, first: string, repeated: string) {
  function* forever() {
    yield first
    for (;;) yield repeated
  }
  Readable.from(forever()).pipe(seen.response.writeHead(200, { 'content-type': type }))
}

describe('size', () => {
  test('a 2 MiB line arrives, one over the cap is a clear error, and the next call works', async () => {
    const { agent, upstream } = await startGateway()
    upstream.on['tools/call'] = (seen) => seen.stream().reply(text('x'.repeat(seen.message.params.arguments.size)))
    expect((await agent.call('echo', { size: 2 * MIB })).json.result.content[0].text).toHaveLength(2 * MIB)
    const oversized = await agent.call('echo', { size: 4 * MIB })
    expect(oversized).toMatchObject(OVERSIZED)
    expect(oversized.json.error.message).toContain('size cap of 4194304 bytes')
    expect((await agent.call('echo', { size: 1 })).receipt.status).toBe('ok')
  })

  test.each([
    ['body', 'application/json', '{"a":"', 'x'],
    ['line', 'text/event-stream', 'data: ', 'x'],
    ['event', 'text/event-stream', '', 'data\n'],
  ])('an endless %s is cut off at the cap', async (_name, type, first, repeated) => {
    const { agent, upstream } = await startGateway({ server: { max_response_bytes: 100_000 } })
    upstream.on['tools/call'] = (seen) => pour(seen, type, first, repeated.repeat(8192))
    expect(await agent.call('echo')).toMatchObject(OVERSIZED)
    await upstream.seen[0].closed
  })

  test('the cap is on each event, not on the stream', async () => {
    const { agent, upstream } = await startGateway({ server: { max_response_bytes: 1024 } })
    upstream.on['tools/call'] = (seen) => {
      for (let step = 0; step < 100; step++) seen.event(progress(step))
      seen.reply({})
    }
    const { messages, receipt } = await agent.call('echo')
    expect([messages.length, receipt.status]).toEqual([101, 'ok'])
  })

  test('an endless stream of log messages runs into the timeout', async () => {
    const { agent, upstream, editServer } = await startGateway()
    await editServer({ timeout_ms: 200 })
    const message = { jsonrpc: '2.0', method: 'notifications/message', params: { data: 'x'.repeat(100_000) } }
    upstream.on['tools/call'] = (seen) => pour(seen, 'text/event-stream', '', `data: ${JSON.stringify(message)}\n\n`)
    let tail = ''
    for await (const chunk of (await agent.open(callOf(1))).body) tail = (tail + Buffer.from(chunk)).slice(-2000)
    expect(tail).toContain('"code":"upstream_timeout"')
  })
})

describe('compression', () => {
  test.each([
    ['gzip', gzipSync],
    ['deflate', deflateSync],
    ['br', brotliCompressSync],
  ])('%s is undone, and a bomb of it stops at the cap', async (encoding, compress) => {
    const { agent, upstream } = await startGateway()
    upstream.on['tools/call'] = (seen) => {
      const body = compress(seen.resultText(text('x'.repeat(seen.message.params.arguments.size))))
      seen.send(200, body, { 'content-encoding': encoding })
    }
    expect((await agent.call('echo', { size: 100_000 })).json.result.content[0].text).toHaveLength(100_000)
    expect(await agent.call('echo', { size: 5 * MIB })).toMatchObject(OVERSIZED)
  })

  test.each([
    ['an unknown encoding', 'compress', (body) => body],
    ['a false claim of gzip', 'gzip', (body) => body],
    ['gzip that is cut short', 'gzip', (body) => gzipSync(body).subarray(0, -12)],
  ])('%s is unusable', async (_name, encoding, encode) => {
    const { agent, upstream } = await startGateway()
    upstream.on['tools/call'] = (seen) => seen.send(200, encode(seen.resultText({})), { 'content-encoding': encoding })
    expect(await agent.call('echo')).toMatchObject(UNUSABLE)
  })

  test('an empty body that is labelled gzip is empty', async () => {
    const { agent, upstream } = await startGateway()
    upstream.on['notifications/initialized'] = (seen) => seen.send(202, '', { 'content-encoding': 'gzip' })
    expect((await agent.send({ method: 'notifications/initialized' })).status).toBe(202)
  })
})

const TURNED_DOWN = { ...UNUSABLE, receipt: { status: 'error', cost_micro_usd: 0 } }

test('a JSON answer may start with a byte order mark, as it may for fetch', async () => {
  const { agent, upstream } = await startGateway()
  upstream.on['tools/call'] = (seen) => seen.send(200, `\ufeff${seen.resultText({})}`)
  expect((await agent.call('echo')).receipt.status).toBe('ok')
})

test.each([200, 404, 502])('an HTML page with status %i is not relayed', async (status) => {
  const { agent, upstream } = await startGateway()
  upstream.on['tools/call'] = (seen) => seen.send(status, '<h1>internal.example</h1>', { 'content-type': 'text/html' })
  const answer = await agent.call('echo')
  expect(answer).toMatchObject({ ...(status === 200 ? UNUSABLE : TURNED_DOWN), status: status === 404 ? 404 : 502 })
  expect(answer.text).not.toContain('internal.example')
})

describe('connections', () => {
  test('one is reused, and one that died while idle is replaced', async () => {
    const { agent, upstream } = await startGateway()
    const sockets = []
    upstream.on['tools/call'] = (seen) => sockets.push(seen.response.socket) && seen.stream().reply({})
    await agent.call('echo')
    await agent.call('echo')
    await once(sockets[1].end(), 'close')
    expect((await agent.call('echo')).receipt.status).toBe('ok')
    expect(sockets.map((socket) => sockets.indexOf(socket))).toEqual([0, 0, 2])
  })

  test('a call whose reused connection dies is not sent again, and the failure is shown until a call works', async () => {
    const { agent, upstream, run } = await startGateway()
    const shown = async () => JSON.stringify(await run(showServer, { id: 'demo' }))
    await agent.call('add')
    void upstream.next().then((seen) => seen.response.socket.resetAndDestroy())
    expect(await agent.call('echo')).toMatchObject({ code: 'upstream_unreachable', receipt: { status: 'interrupted' } })
    await until(async () => expect(await shown()).toContain('it closed the connection'))
    await agent.call('add')
    await until(async () => expect(await shown()).not.toContain('it closed the connection'))
    expect(upstream.calls().map(({ message }) => message.params.name)).toEqual(['add', 'echo', 'add'])
  })
})

describe('redirects', () => {
  test('registration stores the URL with the trailing slash that the server asks for', async () => {
    const { upstream, run, agent, callerWith } = await startGateway()
    const { initialize } = upstream.on
    upstream.on.initialize = (seen) =>
      seen.url === '/mcp' ? seen.send(307, '', { location: '/mcp/' }) : initialize(seen)
    const { warnings } = await run(addServer, { name: 'python', url: upstream.url, allow_private: true })
    expect(warnings).toEqual([expect.stringContaining('redirects to /mcp/')])
    await callerWith(agent.secret, 'python').call('echo')
    expect(upstream.calls()).toMatchObject([{ url: '/mcp/' }])
  })

  test('nothing is sent to where any other redirect points', async () => {
    const { upstream, run, agent } = await startGateway()
    const elsewhere = await startUpstream()
    onTestFinished(elsewhere.stop)
    upstream.on.initialize = upstream.on['tools/call'] = (seen) => seen.send(307, '', { location: `${elsewhere.url}/` })
    const { warnings } = await run(addServer, { name: 'moved', url: upstream.url, allow_private: true })
    const answer = await agent.call('echo')
    expect(answer).toMatchObject(TURNED_DOWN)
    for (const message of [warnings[0], answer.text]) expect(message).toContain('redirects are refused')
    expect(elsewhere.seen).toEqual([])
  })
})

describe('a stream that hangs up before its response', () => {
  const primed = (seen) => seen.stream('id: e1\nretry: 1\ndata:\n\n')

  test.each(['end', 'destroy'])('is resumed from its last event, and the call is sent once (%s)', async (hangUp) => {
    const { agent, upstream } = await startGateway()
    await agent.initialize()
    const opening = agent.open(callOf(1), { headers: { 'last-event-id': 'callers' } })
    const call = primed(await upstream.next()).event(progress(1))
    const events = collect(eventsOf(await opening))
    call.response[hangUp]()
    ;(await upstream.next('GET')).stream('id: e2\n').event(progress(2)).response.end()
    ;(await upstream.next('GET')).stream().response.end()
    ;(await upstream.next('GET')).event(call.resultText({}))
    expect(await events).toMatchObject([
      progress(1),
      progress(2),
      { result: { _meta: { sable_receipt: { status: 'ok' } } } },
    ])
    expect(upstream.seen.slice(1).map(({ headers }) => headers['last-event-id'])).toEqual([undefined, 'e1', 'e2', 'e2'])
    expect(upstream.seen.at(-1).headers['mcp-session-id']).toBe(agent.headers['mcp-session-id'])
  })

  test('is an error if the server will not resume it', async () => {
    const { agent, upstream } = await startGateway()
    upstream.on['tools/call'] = (seen) => primed(seen).response.end()
    expect(await agent.call('echo')).toMatchObject(UNUSABLE)
    expect(upstream.seen.map(({ method }) => method)).toEqual(['POST', 'GET'])
  })

  test('is resumed only until the timeout', async () => {
    const { agent, upstream, editServer } = await startGateway()
    await editServer({ timeout_ms: 300 })
    upstream.on['tools/call'] = upstream.on.GET = (seen) => primed(seen).response.end()
    expect((await agent.call('echo')).code).toBe('upstream_timeout')
  })

  test('is not resumed from 2026-07-28 on', async () => {
    const { agent, upstream } = await startGateway()
    upstream.on['tools/call'] = (seen) => primed(seen).response.end()
    expect(await agent.send(...modern('tools/call', { name: 'echo' }))).toMatchObject({ ...UNUSABLE, status: 200 })
    expect(upstream.seen).toHaveLength(1)
  })
})
