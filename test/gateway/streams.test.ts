import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { constants, createGzip } from 'node:zlib'
import { describe, expect, test } from 'vitest'
import { collect, eventsOf } from '../support/rpc.ts'
import { text, tool } from '../support/upstream.ts'
import { until } from '../support/wait.ts'
import { callOf, dial, modern, progress, rawRequest, skipAhead, startGateway } from './fixture.ts'

const JSON_ONLY = { headers: { accept: 'application/json' } }
const RESPONSE = '{"jsonrpc":"2.0","id":1,"result":{"done":"é"}}'
const log = (data: string) => ({ method: 'notifications/message', params: { level: 'info', data } })
const LIST_CHANGED = { method: 'notifications/tools/list_changed' }
const nextOf = async (events) => (await events.next()).value

describe('a stream whose first message is the response becomes one JSON answer', () => {
  test.each([
    ['a priming event', `id: 1\nretry: 500\ndata:\n\nid: 2\ndata: ${RESPONSE}\n\n`],
    ['comments and other kinds of event', `: hello\n\nevent: ping\ndata: x\n\ndata:${RESPONSE}\n\n`],
    ['a byte order mark and CRLF', `\ufeffdata: ${RESPONSE}\r\n\r\n`],
    ['CR alone', `data: ${RESPONSE}\r\r`],
    ['data over several lines', `data: ${RESPONSE.replaceAll(',', ',\ndata: ')}\n\n`],
    ["another request's response", `data: {"jsonrpc":"2.0","id":"1","result":{}}\n\ndata: ${RESPONSE}\n\n`],
  ])('after %s, sent a byte at a time and never ended', async (_name, stream) => {
    const { agent, upstream } = await startGateway()
    upstream.on['tools/call'] = (seen) => {
      for (const byte of Buffer.from(stream)) seen.stream(Buffer.of(byte))
    }
    const answer = await agent.call('echo')
    expect(answer).toMatchObject({ isStream: false, json: { result: { done: 'é' } }, receipt: { status: 'ok' } })
    expect(answer.headers.has('x-sable-receipt')).toBe(true)
  })
})

describe('events before the response', () => {
  test.each(['identity', 'gzip'])('arrive live, without their ids (%s)', async (encoding) => {
    const { agent, upstream } = await startGateway()
    const opening = agent.open(callOf(1, 'echo', { _meta: { progressToken: 'p' } }))
    const { message, response } = await upstream.next()
    response.writeHead(200, { 'content-type': 'text/event-stream; charset=utf-8', 'content-encoding': encoding })
    const body = encoding === 'gzip' ? createGzip({ flush: constants.Z_SYNC_FLUSH }) : response
    if (body !== response) body.pipe(response)
    const send = (event) => body.write(`id: theirs\ndata: ${JSON.stringify({ jsonrpc: '2.0', ...event })}\n\n`)
    send(progress(1))
    const answer = await opening
    const [copy, events] = [answer.clone(), eventsOf(answer)]
    expect(await nextOf(events)).toMatchObject(progress(1))
    send(progress(2))
    expect(await nextOf(events)).toMatchObject(progress(2))
    body.end(`data: ${RESPONSE.replaceAll(',', ',\ndata: ')}\n\ndata: ${RESPONSE}\n\n`)
    expect(await collect(events)).toMatchObject([{ result: { _meta: { sable_receipt: { status: 'ok' } } } }])
    expect(message.params._meta.progressToken).toBe('p')
    expect(await copy.text()).not.toContain('theirs')
    expect(answer.headers.get('x-accel-buffering')).toBe('no')
  })

  test.each(['application/json', '*/*', 'application/json, text/event-stream;q=0'])(
    'are dropped for %s',
    async (accept) => {
      const { agent, upstream } = await startGateway()
      upstream.on['tools/call'] = (seen) => seen.event(progress(1)).reply({})
      expect(await agent.call('echo', {}, { headers: { accept } })).toMatchObject({
        isStream: false,
        receipt: { status: 'ok' },
      })
    },
  )

  test.each([
    ['ends', (seen) => seen.response.end(), 'upstream_unusable'],
    ['breaks off', (seen) => seen.response.destroy(), 'upstream_unreachable'],
    ['ends within the response', (seen) => seen.stream(`data: ${RESPONSE}`).response.end(), 'upstream_unusable'],
    ['turns to nonsense', (seen) => seen.stream('data: <html>\n\n'), 'upstream_unusable'],
  ])('are followed by an error if the stream %s', async (_name, spoil, code) => {
    const { agent, upstream } = await startGateway()
    const opening = agent.open(callOf(1))
    const call = (await upstream.next()).event(progress(1))
    const events = collect(eventsOf(await opening))
    spoil(call)
    const sable_receipt = { status: 'interrupted', cost_micro_usd: 100 }
    expect(await events).toMatchObject([progress(1), { id: 1, error: { data: { code, sable_receipt } } }])
    expect(upstream.seen).toHaveLength(1)
  })
})

describe("the server's own requests", () => {
  test.each(['sampling/createMessage', 'elicitation/create', 'roots/list'])(
    '%s is put to the caller',
    async (method) => {
      const { agent, upstream } = await startGateway()
      await agent.initialize()
      const opening = agent.open(callOf(1))
      const call = (await upstream.next()).event({ id: 1, method })
      const events = eventsOf(await opening)
      expect(await nextOf(events)).toMatchObject({ id: 1, method })
      expect((await agent.send({ id: 1, result: { said: 'yes' } })).status).toBe(202)
      call.reply(upstream.seen.at(-1).message.result)
      expect(await collect(events)).toMatchObject([{ result: { said: 'yes' } }])
    },
  )

  test('without a session, only the key that was asked may reply, and once', async () => {
    const { agent, upstream, newKey } = await startGateway()
    const opening = agent.open(callOf(1))
    ;(await upstream.next()).event({ id: 'q', method: 'roots/list' })
    await opening
    const statuses = []
    for (const caller of [await newKey(), agent, agent])
      statuses.push((await caller.send({ id: 'q', result: {} })).status)
    expect(statuses).toEqual([400, 202, 400])
    expect(upstream.seen).toHaveLength(2)
  })

  test.each([
    ['elicitation/create', JSON_ONLY, { error: { code: -32601 } }],
    ['ping', JSON_ONLY, { result: {} }],
  ])('the gateway answers %s itself for a caller with %j', async (method, options, reply) => {
    const { agent, upstream } = await startGateway()
    await agent.initialize()
    const calling = agent.call('echo', {}, options)
    const call = (await upstream.next()).event({ id: 'q', method })
    const headers = { 'mcp-session-id': agent.headers['mcp-session-id'] }
    await until(() => expect(upstream.seen.at(-1)).toMatchObject({ headers, message: { id: 'q', ...reply } }))
    call.reply({})
    expect(await calling).toMatchObject({ isStream: false, receipt: { status: 'ok' } })
  })
})

describe('listening', () => {
  test('a new tool is heard of, and stays out of reach', async () => {
    const { agent, upstream } = await startGateway({ server: { allowed_tools: ['echo'] } })
    upstream.on.GET = (seen) => seen.stream()
    const events = eventsOf(await agent.open(undefined, { method: 'GET' }))
    upstream.tools.push(tool('new'))
    upstream.seen[0].event(LIST_CHANGED)
    expect(await nextOf(events)).toMatchObject(LIST_CHANGED)
    expect((await agent.request('tools/list')).json.result.tools).toEqual([tool('echo')])
    expect((await agent.call('new')).code).toBe('policy_denied')
  })

  test('no response, task, closed resource or ambiguous message comes down a GET stream', async () => {
    const { agent, upstream } = await startGateway({ server: { allowed_resources: ['file:///docs/*'] } })
    const updated = (uri, more?) => ({ method: 'notifications/resources/updated', params: { uri, ...more } })
    upstream.on.GET = (seen) => {
      seen.event({ id: 1, result: { tools: upstream.tools } }).event({ id: 2, result: text('unreceipted') })
      seen.event({ method: 'notifications/tasks/status' }).event(updated('file:///etc/passwd'))
      seen.event({ ...LIST_CHANGED, id: 3, Result: {} }).event(updated('file:///docs/a', { URI: 'file:///etc/passwd' }))
      seen.event(updated('file:///docs/a')).response.end()
    }
    expect((await agent.send(undefined, { method: 'GET' })).messages).toMatchObject([updated('file:///docs/a')])
  })

  test.each(['text/event-stream', 'application/json'])(
    'subscriptions/listen as %s is never collapsed',
    async (type) => {
      const { agent, upstream } = await startGateway()
      const opening = agent.open(...modern('subscriptions/listen', { notifications: {} }, JSON_ONLY))
      const { response } = await upstream.next('subscriptions/listen')
      const json = JSON.stringify({ jsonrpc: '2.0', ...LIST_CHANGED })
      response
        .writeHead(200, { 'content-type': type })
        .write(type === 'application/json' ? `${json}\n` : `data: ${json}\n\n`)
      expect(await nextOf(eventsOf(await opening))).toMatchObject(LIST_CHANGED)
    },
  )
})

test('a silent call gets the start of a stream after 10 s, then a comment every 15 s', async () => {
  const { agent, upstream } = await startGateway()
  upstream.on['tools/call'] = () => {}
  const [opening, collapsing] = [agent.open(callOf(1)), agent.send(callOf(2), JSON_ONLY)]
  await until(() => expect(upstream.seen).toHaveLength(2))
  skipAhead(10_000)
  const chunks = (await opening).body.pipeThrough(new TextDecoderStream()).values()
  expect(await nextOf(chunks)).toBe(':\n\n')
  skipAhead(15_000)
  expect(await nextOf(chunks)).toBe(':\n\n')
  for (const seen of upstream.seen) seen.reply({})
  expect((await collect(chunks)).join('')).toMatch(/^event: message\ndata: .*"sable_receipt".*\n\n$/)
  expect(await collapsing).toMatchObject({ isStream: false, receipt: { status: 'ok' } })
})

test('a subscription that is never acknowledged is kept alive too', async () => {
  const { agent, upstream } = await startGateway()
  const opening = agent.open(...modern('subscriptions/listen', { notifications: {} }))
  ;(await upstream.next('subscriptions/listen')).stream()
  skipAhead(10_000)
  expect((await opening).headers.get('content-type')).toBe('text/event-stream')
})

test('a caller that stops reading stops the server, and misses nothing when it reads on', async () => {
  const { agent, upstream } = await startGateway()
  const body = JSON.stringify({ jsonrpc: '2.0', ...callOf(1) })
  const socket = dial(agent, rawRequest(agent, { body, lines: ['connection: close'] }))
  const call = await upstream.next()
  const event = log(`§${'x'.repeat(2 ** 18)}`)
  let sent = 0
  // The sockets between hold some megabytes. A gateway that read on would let the server reach 100 MiB.
  do {
    call.event(event)
    expect(++sent).toBeLessThan(400)
  } while (await Promise.race([once(call.response, 'drain'), sleep(400)]))
  call.reply({})
  const received = Buffer.concat(await socket.toArray()).toString()
  expect(received.match(/§/g)).toHaveLength(sent)
  expect(received.slice(-2000)).toContain('"status":"ok"')
})
