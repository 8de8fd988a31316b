import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { allGone, answerOf, BOTH_ERAS, Caller, openStdio } from './support.ts'

const connect = (options?, capabilities?) => new Caller(openStdio(options)).initialize(capabilities)
const lastHeard = async (caller, pattern) => (await caller.value('state')).heard.findLast((line) => pattern.test(line))
const MODERN = {
  'io.modelcontextprotocol/protocolVersion': '2026-07-28',
  'io.modelcontextprotocol/clientCapabilities': {},
}
const DISCOVER = { id: 'd', method: 'server/discover', params: { _meta: MODERN } }

test('only the id changes on the way in and out, and a request of several lines goes as one', async () => {
  const caller = await connect()
  const line = '{ "result":{"n":9223372036854775807,"e":"\\u00e9é" ,"f":1.10}, "id": ID,"jsonrpc":"2.0"}'
  const params = `{"name":"raw",\r\n "arguments":{"n":9223372036854775807,\n"line":${JSON.stringify(line)}}}`
  const { messages } = await caller.send(
    `{"jsonrpc":"2.0","id":9007199254740993,"method":"tools/call","params":${params}}\n`,
  )
  expect(messages).toEqual([line.replace('ID', '9007199254740993')])
  expect(await lastHeard(caller, /"raw"/)).toContain(params.replace(/[\r\n]/g, ' '))
})

test('overlapping calls with the same id and progress token never cross', async () => {
  const caller = await connect()
  const names = Array.from({ length: 32 }, (_, index) => `call ${index}`)
  const calls = names.map((name) => caller.call('hold', { name }, { id: 'same', _meta: { progressToken: 't' } }))
  await caller.call('release')
  for (const [index, { messages }] of (await Promise.all(calls)).entries()) {
    expect(messages.map((text) => JSON.parse(text))).toMatchObject([
      { params: { progressToken: 't', message: names[index] } },
      { id: 'same', result: { content: [{ text: `"${names[index]}"` }] } },
    ])
  }
})

test('a cancellation or a hang-up names the call as the process knows it', async () => {
  const caller = await connect()
  const [first, second, third] = [1, 2, 3].map((id) => caller.call('hold', { name: `call ${id}` }, { id }))
  await caller.send({ method: 'notifications/cancelled', params: { requestId: 1, reason: 'enough' } })
  expect((await first).failure.code).toBe('cancelled')
  second.abort()
  const heard = (await caller.value('state')).heard.map((line) => JSON.parse(line))
  const ids = heard.filter(({ params }) => params?.name === 'hold').map(({ id }) => id)
  const cancellations = heard.filter(({ method }) => method === 'notifications/cancelled')
  expect(cancellations.map(({ params }) => params)).toEqual([
    { requestId: ids[0], reason: 'enough' },
    { requestId: ids[1] },
  ])
  await caller.call('release')
  expect(answerOf(await third)).toBe('call 3')
  expect(second.heard.messages).toEqual([])
})

test.each([
  ['a banner', 'Server started\n\n'],
  ['a JSON log', '{"level":"info","id":1}\n[1]\n'],
  ['broken JSON', '{"jsonrpc":\n'],
  ['text without a newline', 'Loading... '],
  ['a byte order mark', '\ufeff'],
  ['a logged request', 'got {"jsonrpc":"2.0","id":1,"method":"tools/call"}\n'],
  ['a line over the limit', `${'x'.repeat(200_000)}\n`],
])('%s on its output is passed over', async (_, before) => {
  const caller = await connect({ server: { max_response_bytes: 100_000 } })
  const { messages } = await caller.call('raw', { before, line: '{"jsonrpc":"2.0","id":ID,"result":{}}\r' })
  expect(messages).toEqual(['{"jsonrpc":"2.0","id":1,"result":{}}'])
})

test.each([false, true])('an answer over the limit fails its own call alone (id last: %s)', async (idLast) => {
  const caller = await connect()
  const other = caller.call('hold', { name: 'other' })
  expect(await caller.value('big', { bytes: 2 << 20, idLast })).toHaveLength(2 << 20)
  expect((await caller.call('big', { bytes: 5 << 20, idLast })).failure).toMatchObject({
    code: 'upstream_unusable',
    message: expect.stringContaining('size cap'),
  })
  await caller.call('release')
  expect(answerOf(await other)).toBe('other')
})

test('an answer as Windows writes it is read: a byte order mark, CRLF and a code page', async () => {
  const caller = await connect()
  const line = '\xef\xbb\xbf{ "jsonrpc":"2.0","id":ID,"result":{"a":"caf\xe9"}}\r\r'
  const { messages } = await caller.call('raw', { line, encoding: 'latin1' })
  expect(messages).toEqual(['{ "jsonrpc":"2.0","id":1,"result":{"a":"caf\ufffd"}}'])
})

test('what a server says before its client listens waits for the stream', async () => {
  const caller = await connect({ target: { env: { ASK_AT_ONCE: '1' } } })
  await sleep(100)
  const stream = caller.send(undefined, 'GET')
  const asked = await stream.event(1)
  expect((await stream.event(0)).params.data).toBe('up')
  await caller.send({ id: asked.id, result: { action: 'accept' } })
  expect(JSON.parse(await lastHeard(caller, /early/)).result).toEqual({ action: 'accept' })
})

test('a request that no client ever listens for is declined', async () => {
  const caller = await connect({ target: { env: { ASK_AT_ONCE: '1' } } })
  await sleep(2500)
  expect(JSON.parse(await lastHeard(caller, /early/)).error.code).toBe(-32601)
})

test('a task keeps its process until its result is fetched, and its messages follow it', async () => {
  const caller = await connect({ idleMs: 20, departedMs: 20 })
  const held = caller.call('hold', { name: 'keeps it busy' }, { id: 2 })
  await caller.call('startTask', {}, { _meta: { progressToken: 't' } })
  const { pid } = await caller.value('state')
  const stream = caller.send(undefined, 'GET')
  await caller.call('release')
  expect([await stream.event(0), await stream.event(1)]).toMatchObject([
    { params: { progressToken: 't' } },
    { method: 'elicitation/create' },
  ])
  expect((await held).messages).toHaveLength(1)
  stream.abort()
  await sleep(200)
  expect((await caller.value('state')).pid).toBe(pid)
  await caller.send({ id: 3, method: 'tasks/result', params: { taskId: 'task-1' } })
  await allGone([pid])
})

test('an answer that cannot be read fails at once', async () => {
  const { failure } = await (await connect()).call('raw', { line: '{"jsonrpc":"2.0","id":ID,"result":{"n":NaN}}' })
  expect(failure.code).toBe('upstream_unusable')
})

test("the server's outgoing goes to the call's stream, and list changes to the listening stream", async () => {
  const caller = await connect()
  const listening = caller.send(undefined, 'GET')
  const call = caller.call('ask', { method: 'elicitation/create' })
  const outgoing = await call.event()
  expect(outgoing.method).toBe('elicitation/create')
  expect((await caller.send({ id: outgoing.id, result: { action: 'accept' } })).status).toBe(202)
  expect(answerOf(await call)).toMatchObject({ id: 'outgoing', result: { action: 'accept' } })

  expect((await caller.call('announce', { method: 'notifications/tools/list_changed' })).messages).toHaveLength(1)
  expect(listening.heard.messages).toEqual(['{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'])
})

test("a reply to a dead process's outgoing does not answer the next one's", async () => {
  const caller = await connect()
  const stale = await caller.call('ask', { method: 'elicitation/create' }).event()
  await caller.call('crash')
  const call = caller.call('ask', { method: 'elicitation/create' })
  const fresh = await call.event()
  await caller.send({ id: stale.id, result: { action: 'accept' } })
  await caller.send({ id: fresh.id, result: { action: 'decline' } })
  expect(answerOf(await call).result.action).toBe('decline')
})

test("the caller's roots are neither offered nor asked for", async () => {
  const caller = await connect({}, { roots: { listChanged: true }, sampling: {} })
  expect(JSON.parse(await lastHeard(caller, /"initialize"/)).params.capabilities).toEqual({ sampling: {} })
  const asked = await caller.call('ask', { method: 'roots/list' })
  expect(asked.messages).toHaveLength(1)
  expect(answerOf(asked).error.code).toBe(-32601)
})

test('a caller with no session gets a process that has had its handshake', async () => {
  const caller = new Caller(openStdio())
  const { heard } = await caller.value('state')
  expect(heard.map((line) => JSON.parse(line).method)).toEqual([
    'initialize',
    'notifications/initialized',
    'tools/call',
  ])
  expect((await caller.send(undefined, 'GET')).status).toBe(405)
})

test.each(['error', 'exit', 'silence'])(
  'an older server that meets discovery with %s lets the client fall back',
  async (how) => {
    const caller = new Caller(
      openStdio({ target: { env: { ON_DISCOVER: how } }, ...(how === 'silence' && { discoverMs: 50 }) }),
    )
    const { status, messages } = await caller.send(DISCOVER)
    expect([status, JSON.parse(messages[0])]).toMatchObject([404, { id: 'd', error: { code: -32601 } }])
    await caller.initialize()
    expect((await caller.value('state')).heard).toHaveLength(3)
  },
)

test('one key speaks both eras at once, and each subscription keeps its own id', async () => {
  const transport = openStdio({ target: { args: [BOTH_ERAS] } })
  const modern = new Caller(transport)
  expect((await modern.send(DISCOVER)).messages[0]).toContain('supportedVersions')
  expect((await modern.call('era', {}, { _meta: MODERN })).messages[0]).toContain('"text":"modern"')
  expect((await (await new Caller(transport).initialize()).call('era')).messages[0]).toContain('"text":"legacy"')

  const params = { notifications: { toolsListChanged: true }, _meta: MODERN }
  const streams = ['a', 'b'].map((id) => modern.send({ id, method: 'subscriptions/listen', params }))
  await Promise.all(streams.map((stream) => stream.event()))
  await modern.call('grow', {}, { _meta: MODERN })
  expect(await Promise.all(streams.map((stream) => stream.event(1)))).toMatchObject(
    ['a', 'b'].map((id) => ({
      method: 'notifications/tools/list_changed',
      params: { _meta: { 'io.modelcontextprotocol/subscriptionId': id } },
    })),
  )
})

test('a cancellation that follows a hang-up spares another call with the same id', async () => {
  const caller = await connect()
  const [first, second] = ['first', 'second'].map((name) => caller.call('hold', { name }))
  await caller.call('state')
  first.abort()
  await caller.send({ method: 'notifications/cancelled', params: { requestId: 1 } })
  await caller.call('release')
  expect(answerOf(await second)).toBe('second')
})
