import { createHash } from 'node:crypto'
import { expect, onTestFinished, test, vi } from 'vitest'
import { HeldBytes } from '../../src/gateway/held-bytes.ts'
import { MessagePieces } from '../../src/gateway/request/message-pieces.ts'
import { Turns } from '../../src/gateway/turns.ts'
import { LARGE_BYTES } from '../../src/receipts/large/read-large.ts'
import { envelopeOf } from '../../src/wire/envelope.ts'
import { Pieces } from '../../src/wire/pieces.ts'
import { text } from '../support/upstream.ts'
import { progress, startGateway } from './fixture.ts'

const LONG = 'é'.repeat(LARGE_BYTES / 2 + 1000)
const sha256 = (words: string) => createHash('sha256').update(words).digest('hex')

test('large arguments and results arrive whole and in order, with the fingerprints that anyone can recompute', async () => {
  const { agent, upstream } = await startGateway()
  const notice = { method: 'notifications/message', params: { data: LONG } }
  upstream.on['tools/call'] = (seen) =>
    seen
      .event(notice)
      .event(progress(1))
      .reply({ z: 1, ...text(LONG) })
  const { messages, json, receipt } = await agent.call('echo', { z: 1, a: LONG })
  expect(upstream.calls()[0].message.params.arguments).toEqual({ z: 1, a: LONG })
  expect([messages.slice(0, 2), json.result.content]).toMatchObject([[notice, progress(1)], text(LONG).content])
  expect(receipt.actions.calls[0].args_fp).toBe(sha256(`echo|{"a":"${LONG}","z":1}`))
  const result_fp = sha256(`{"content":[{"text":"${LONG}","type":"text"}],"z":1}`)
  expect(receipt.result_fp).toBe(result_fp)
  upstream.on['tools/call'] = (seen) => seen.reply({ z: 1, ...text(LONG) })
  expect((await agent.call('echo')).receipt.result_fp).toBe(result_fp)
})

test('a large message is read as strictly as a small one', async () => {
  const { agent, upstream } = await startGateway()
  const twice = `{"a":"${LONG}","a":1}`
  const refused = await agent.send(
    `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":${twice}}}`,
  )
  expect([refused.status, refused.message, upstream.seen]).toEqual([400, expect.stringContaining('repeated'), []])
  upstream.on['tools/call'] = (seen) => seen.reply(twice)
  expect(await agent.call('echo')).toMatchObject({
    code: 'upstream_unusable',
    message: expect.stringContaining('repeated'),
  })
})

test('a key that is past its rate is refused by the ends of a large call, and may still send anything else', async () => {
  const { agent, upstream } = await startGateway({ key: { rate_per_minute: 1 } })
  await agent.initialize()
  await agent.call('echo')
  const refused = await agent.send(
    `{"method":"tools/call","params":{"name":"echo",${LONG}},"jsonrpc":"2.0","id":"last"}`,
  )
  expect(refused).toMatchObject({ code: 'rate_limited', json: { id: 'last', result: { isError: true } } })
  expect((await agent.request('ping', { padding: LONG })).json.result).toEqual({})
  expect(upstream.calls()).toHaveLength(1)
})

test.each([
  ['{"id":7,"method":"a/b","params":{"id":1}}', { id: 7, method: 'a/b' }],
  [
    ' {\r\n "method": "a/b",\r\n "params": { "x": "},\\"id\\":1}" },\r\n "id": "z"\r\n}\r\n',
    { method: 'a/b', id: 'z' },
  ],
  ['{"id":1,"params":{},"id":2}', undefined],
  ['{"id":1,"result":{}}', undefined],
])('the envelope of %j', (request, members) => {
  const bytes = Buffer.from(request)
  expect(envelopeOf(bytes, bytes)?.value()).toEqual(members && { ...members, params: {} })
})

test('a key takes the thread as it likes while alone, and a share of each turn beside another', async () => {
  const turns = new Turns()
  const take = (rootId, count) => Array.from({ length: count }, () => turns.take(rootId, 64 << 10)).filter(Boolean)
  expect(take('busy', 50)).toEqual([])
  expect(take('quiet', 1)).toEqual([])
  let served = 0
  const waiting = take('busy', 10).map((turn) => turn.then(() => served++))
  expect([waiting.length, take('quiet', 1)]).toEqual([8, []])
  await new Promise(setImmediate)
  expect(served).toBe(2)
  await Promise.all(waiting)
})

test.each([
  ['a call that is certain to be refused', 'tools/call', 'refusal', false],
  ['a call that may pass', 'tools/call', undefined, true],
  ['any other request', 'ping', 'refusal', true],
])('of %s, the whole is kept or only the ends', async (_, method, refusal, isWhole) => {
  const request = Buffer.from(`{"method":"${method}","params":{"a":"${'x'.repeat(900_000)}"},"id":"last"}`)
  const pieces = new MessagePieces(request.length, async () => refusal)
  // The id arrives a byte at a time.
  for (let at = 0, size = 0; at < request.length; at += size) {
    size = at < 900_000 ? 60_000 : 1
    pieces.add(request.subarray(at, at + size))
    await pieces.refusal
  }
  const kept = pieces.take()
  expect([kept.equals(request), kept.length < 65_000, await pieces.refusal]).toEqual(
    isWhole ? [true, false, undefined] : [false, true, refusal],
  )
  expect(envelopeOf(kept, kept).get('id').string()).toBe('last')
})

test.each([0, 300_000, 500_000, 1_000_000, 2_000_000])(
  'a million bytes arrive whole when %d were declared',
  (declared) => {
    const whole = Buffer.from(Uint32Array.from({ length: 250_000 }, (_, index) => index).buffer)
    for (const size of [1000, 65_536]) {
      const pieces = new Pieces(declared)
      for (let at = 0; at < whole.length; at += size) pieces.add(whole.subarray(at, at + size))
      expect(pieces.take().equals(whole)).toBe(true)
    }
  },
)

test("beside another key, a key's large messages arrive one at a time, and none waits long for a slow one", async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] })
  onTestFinished(() => void vi.useRealTimers())
  const held = new HeldBytes()
  const moving = []
  async function startLarge(rootId, name) {
    const holding = held.open(rootId)
    await holding.turnAfter(300_000)
    void Promise.resolve(holding.turnAfter(1)).then(() => moving.push(name))
    for (let turn = 0; turn < 3; turn++) await new Promise(setImmediate)
    return holding
  }
  await startLarge('busy', 'alone')
  await startLarge('busy', 'also alone')
  await startLarge('other', 'of another key')
  const first = await startLarge('busy', 'first')
  await startLarge('busy', 'second')
  for (let count = 3; count <= 20; count++) await startLarge('busy', count)
  expect(moving.splice(0)).toEqual(['alone', 'also alone', 'of another key', 'first'])
  first.close()
  await vi.advanceTimersByTimeAsync(99)
  expect(moving.splice(0)).toEqual(['second'])
  await vi.advanceTimersByTimeAsync(1)
  expect(moving.splice(0)).toEqual([3])
  await vi.advanceTimersByTimeAsync(900)
  expect(moving).toHaveLength(17)
})
