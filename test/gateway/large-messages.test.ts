import { createHash } from 'node:crypto'
import { expect, test } from 'vitest'
import { Turns } from '../../src/gateway/turns.ts'
import { LARGE_BYTES } from '../../src/receipts/large/read-large.ts'
import { envelopeOf } from '../../src/wire/envelope.ts'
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
  expect(envelopeOf(Buffer.from(request))?.value()).toEqual(members && { ...members, params: {} })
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
