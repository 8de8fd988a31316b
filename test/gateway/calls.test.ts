import { createHash } from 'node:crypto'
import nacl from 'tweetnacl'
import { describe, expect, test } from 'vitest'
import { text } from '../support/upstream.ts'
import { callOf, PRICE, progress, startGateway } from './fixture.ts'

const sha256 = (data: string) => createHash('sha256').update(data).digest('hex')
const bytesOf = (base64url: string) => new Uint8Array(Buffer.from(base64url, 'base64url'))
/** Enough of RFC 8785 for values with no unusual numbers. */
const canonical = (value) =>
  JSON.stringify(value, (_key, member) =>
    member?.constructor === Object
      ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => (a < b ? -1 : 1)))
      : member,
  )
const isSigned = ({ signature, ...signed }) =>
  nacl.sign.detached.verify(new TextEncoder().encode(canonical(signed)), bytesOf(signature), bytesOf(signed.signer))
const errorText = (error: string, id = '1') => `{"jsonrpc":"2.0","id":${id},"error":${error}}`

describe('what passes', () => {
  test('large integers keep their digits both ways, and in the fingerprints', async () => {
    const { agent, upstream } = await startGateway()
    const big = '{"n":9223372036854775807}'
    const head = `{ "jsonrpc":"2.0", "id":9007199254740993, "result":{"structuredContent":${big}`
    upstream.on['tools/call'] = (seen) => seen.send(200, `${head}} }`)
    const body = `{"jsonrpc":"2.0","id":9007199254740993,"method":"tools/call","params":{"name":"echo","arguments":${big}}}`
    const { text: answer, receipt } = await agent.send(body)
    expect(upstream.seen[0].body).toBe(body)
    expect(answer).toBe(`${head},"_meta":{"sable_receipt":${canonical(receipt)}}} }`)
    expect(receipt.actions.calls).toEqual([{ tool: 'echo', args_fp: sha256(`echo|${big}`), args_len: big.length }])
    expect(receipt.result_fp).toBe(sha256(`{"structuredContent":${big}}`))
  })

  test('an id that the server rounded comes back as it was sent', async () => {
    const { agent } = await startGateway()
    const answer = await agent.send('{"jsonrpc":"2.0","id":9007199254740993,"method":"ping"}')
    expect(answer.text).toBe('{"jsonrpc":"2.0","id":9007199254740993,"result":{}}')
  })

  test.each([
    ['none', {}, {}],
    ['null', { _meta: null }, {}],
    ['its own', { _meta: { mine: 1 } }, { _meta: { mine: 1 } }],
    ['a forged receipt', { _meta: { sable_receipt: { status: 'forged' } } }, {}],
    ['a forged receipt and more', { _meta: { sable_receipt: 1, mine: 1 } }, { _meta: { mine: 1 } }],
  ])('the receipt joins a _meta that is %s', async (_name, sent, kept) => {
    const { agent, upstream } = await startGateway()
    const result = { ...text('hi'), structuredContent: { a: [1] }, unknownField: true }
    upstream.on['tools/call'] = (seen) => seen.reply({ ...result, ...sent })
    const { json, receipt } = await agent.call('echo')
    expect(json.result).toEqual({ ...result, _meta: { ...kept._meta, sable_receipt: receipt } })
    expect(receipt).toMatchObject({ status: 'ok', result_fp: sha256(canonical({ ...result, ...kept })) })
  })

  test('sable_run_id goes into the receipt, and the rest of _meta to the server', async () => {
    const { agent, upstream } = await startGateway()
    const { receipt } = await agent.send(callOf(1, 'echo', { _meta: { sable_run_id: 'run 7', progressToken: 'p' } }))
    expect(receipt.run_id).toBe('run 7')
    expect(upstream.seen[0].message.params._meta).toEqual({ progressToken: 'p' })
    expect((await agent.call('echo')).receipt).not.toHaveProperty('run_id')
  })

  test('a call is on disk before the server hears of it', async () => {
    const { agent, upstream, store } = await startGateway()
    const answer = agent.call('echo')
    const seen = await upstream.next()
    const [hold] = await store.ledger.openHolds()
    seen.reply({})
    expect((await answer).receipt.request_id).toBe(hold.call.request_id)
    expect(await store.ledger.openHolds()).toEqual([])
  })
})

describe('receipts, checked with another Ed25519 implementation', () => {
  test('a JSON answer has the same one in _meta, in its headers and in the ledger', async () => {
    const { agent, records, serverId } = await startGateway()
    const { receipt, headers } = await agent.call('echo', { b: 1.1, a: 'é' })
    const { signature, ...signed } = receipt
    const args_fp = sha256('echo|{"a":"é","b":1.1}')
    expect(receipt).toMatchObject({ v: 1, kind: 'mcp_call', server_id: serverId, key_id: agent.id, tool: 'echo' })
    expect(receipt.actions).toEqual({
      count: 1,
      root: sha256(args_fp),
      calls: [{ tool: 'echo', args_fp, args_len: 18 }],
    })
    expect(isSigned(receipt)).toBe(true)
    expect(isSigned({ ...receipt, cost_micro_usd: 0 })).toBe(false)
    expect(Buffer.from(headers.get('x-sable-receipt'), 'base64url').toString()).toBe(canonical(signed))
    expect(headers.get('x-sable-receipt-sig')).toBe(signature)
    expect(headers.get('x-sable-receipt-signer')).toBe(receipt.signer)
    expect(await records('mcp_call')).toEqual([receipt])
    expect((await agent.call('echo')).receipt).toMatchObject({ seq: receipt.seq + 1, prev: sha256(canonical(signed)) })
  })

  test('a stream has it in its last event', async () => {
    const { agent, upstream } = await startGateway()
    upstream.on['tools/call'] = (seen) => seen.event(progress(1)).reply(text('done'))
    const { isStream, receipt } = await agent.call('echo')
    expect(isStream).toBe(true)
    expect(receipt.result_fp).toBe(sha256(canonical(text('done'))))
    expect(isSigned(receipt)).toBe(true)
  })

  test.each([
    ['no data', { code: 1, message: 'no' }],
    ['data of its own', { code: 1, message: 'no', data: { mine: 1 } }],
  ])('an error with %s has it in data', async (_name, error) => {
    const { agent, upstream } = await startGateway()
    upstream.on['tools/call'] = (seen) => seen.send(200, errorText(JSON.stringify(error)))
    const { json, receipt } = await agent.call('echo')
    expect(json.error).toEqual({ ...error, data: { ...error.data, sable_receipt: receipt } })
    expect(receipt.result_fp).toBe(sha256(canonical(error)))
    expect(isSigned(receipt)).toBe(true)
  })

  test('an error whose data is no object keeps it, and has the receipt in its headers', async () => {
    const { agent, upstream, records } = await startGateway()
    const body = errorText('{"code":1,"message":"no","data":"why"}')
    upstream.on['tools/call'] = (seen) => seen.send(200, body)
    const answer = await agent.call('echo')
    expect(answer.text).toBe(body)
    expect(await records('mcp_call')).toMatchObject([{ signature: answer.headers.get('x-sable-receipt-sig') }])
  })
})

describe('statuses and billing', () => {
  const NO = '{"code":-32602,"message":"no"}'
  const reply = (result) => (seen) => seen.reply(result)
  const send = (status, body?, headers?) => (seen) => seen.send(status, body, headers)
  const TURNED_DOWN = ['error', 502, 'upstream_unusable']
  const UNUSABLE = ['interrupted', 502, 'upstream_unusable']

  test.each([
    ['a result', reply(text('hi')), 'ok', 200, null],
    ['a result with isError false', reply({ isError: false }), 'ok', 200, null],
    ['a result with isError', reply({ isError: true }), 'tool_error', 200, null],
    ['a JSON-RPC error', send(200, errorText(NO)), 'upstream_error', 200, null],
    ['a JSON-RPC error with a null id', send(200, errorText(NO, 'null')), 'upstream_error', 200, null],
    ['an answer over the cap', reply(text('x'.repeat(2000))), 'upstream_error', 502, 'upstream_unusable'],
    ['HTTP 400', send(400, errorText(NO, 'null')), 'error', 400, 'upstream_unusable'],
    ['HTTP 404', send(404), 'error', 404, 'upstream_unusable'],
    ['HTTP 405', send(405), 'error', 405, 'upstream_unusable'],
    ['HTTP 401', send(401, errorText(NO)), 'error', 502, 'upstream_auth'],
    ['HTTP 403', send(403), 'error', 502, 'upstream_auth'],
    ['HTTP 429', send(429), ...TURNED_DOWN],
    ['HTTP 500 with a result', send(500, '{"jsonrpc":"2.0","id":1,"result":{}}'), ...TURNED_DOWN],
    ['HTTP 500 with a page over the cap', send(500, 'x'.repeat(2000)), ...TURNED_DOWN],
    ['HTTP 504', send(504), ...UNUSABLE],
    ['HTTP 202', send(202), ...UNUSABLE],
    ['a response to another id', send(200, '{"jsonrpc":"2.0","id":2,"result":{}}'), ...UNUSABLE],
    ['a repeated key', reply('{"isError":false,"isError":true}'), ...UNUSABLE],
    ['IsError', reply({ IsError: true }), ...UNUSABLE],
    ['an isError that is a string', reply({ isError: 'true' }), ...UNUSABLE],
    ['a receipt under _META', reply({ _META: { sable_receipt: {} } }), ...UNUSABLE],
    ['a Sable_Receipt', reply({ _meta: { Sable_Receipt: {} } }), ...UNUSABLE],
    ['a result and an error', reply(`{},"error":${NO}`), ...UNUSABLE],
    ['a hang-up', (seen) => seen.response.destroy(), 'interrupted', 502, 'upstream_unreachable'],
  ])('%s', async (_name, answerWith, status, httpStatus, code) => {
    const { agent, upstream, records, spent } = await startGateway({ server: { max_response_bytes: 1024 } })
    upstream.on['tools/call'] = answerWith
    const answer = await agent.call('echo')
    const cost = status === 'error' ? 0 : PRICE
    expect([answer.status, answer.headers.get('x-sable-error'), answer.json.id]).toEqual([httpStatus, code, 1])
    expect(answer.receipt).toMatchObject({ status, is_error: status !== 'ok', cost_micro_usd: cost })
    expect(await records('mcp_call')).toEqual([answer.receipt])
    expect(await spent()).toBe(cost)
    expect(upstream.calls()).toHaveLength(1)
  })

  test('silence past the timeout is billed, so a budget of one call runs it once', async () => {
    const { agent, upstream, editServer } = await startGateway({ key: { budget_micro_usd: PRICE } })
    await editServer({ timeout_ms: 600 })
    const [answer, seen] = await Promise.all([agent.call('echo'), upstream.next()])
    expect(answer).toMatchObject({ status: 504, code: 'upstream_timeout' })
    expect(answer.receipt).toMatchObject({
      status: 'interrupted',
      cost_micro_usd: PRICE,
      result_fp: null,
      result_len: 0,
    })
    await seen.closed
    expect((await agent.call('echo')).code).toBe('budget_exceeded')
    expect(upstream.calls()).toHaveLength(1)
  })
})
