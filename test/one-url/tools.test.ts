import { expect, test } from 'vitest'
import { nodeCrypto } from '../../src/receipts/node-crypto.ts'
import { canonicalText } from '../../src/wire/canonical.ts'
import { text, tool } from '../support/upstream.ts'
import { OWN_TOOLS, startSite } from './site.ts'

test('lists the permitted tools of every server, and receipts name the real server and tool', async () => {
  const { records, caller, addMock, listed } = await startSite()
  const first = await addMock('first', undefined, { allowed_tools: ['echo', 'add'] })
  await addMock('second', ['read__file'])
  expect(await listed()).toEqual(['first__echo', 'first__add', 'second__read__file', ...OWN_TOOLS])

  const answer = await caller.call('first__add')
  expect(answer.receipt).toMatchObject({ server_id: first.id, tool: 'add', status: 'ok', cost_micro_usd: 100 })
  expect(answer.receipt.result_fp).toBe(nodeCrypto.sha256(canonicalText(text('ran add'))))
  expect((await caller.call('second__read__file')).json.result.content).toEqual(text('ran read__file').content)

  for (const name of ['first__secret', 'third__echo', 'echo'])
    expect((await caller.call(name)).code).toBe('policy_denied')
  expect(first.calls()).toHaveLength(1)
  expect(await records('mcp_refusal')).toContainEqual(expect.objectContaining({ server_id: first.id, tool: 'secret' }))
})

test('arguments, results and progress pass faithfully, and a caller with no session is not asked', async () => {
  const { caller, addMock } = await startSite()
  const mock = await addMock('mock')
  mock.on['tools/call'] = (seen) => {
    seen.event({ method: 'notifications/progress', params: { progressToken: 'p', progress: 1 } })
    seen.event({ id: 7, method: 'sampling/createMessage', params: {} })
    mock.on.undefined = (reply) => {
      reply.send(202)
      seen.reply(`{"content":[],"structuredContent":{"n":9223372036854775807,"declined":${reply.message.error.code}}}`)
    }
  }
  const params =
    '{"name":"mock__echo","arguments":{ "n":9223372036854775807 },"_meta":{"progressToken":"p","sable_run_id":"r"}}'
  const answer = await caller.send(`{"jsonrpc":"2.0","id":"mine","method":"tools/call","params":${params}}`)
  expect(mock.calls()[0].body).toContain(
    '{"name":"echo","arguments":{ "n":9223372036854775807 },"_meta":{"progressToken":"p"}}',
  )
  expect(answer.messages.map(({ method, id }) => method ?? id)).toEqual(['notifications/progress', 'mine'])
  expect(answer.text).toContain('{"n":9223372036854775807,"declined":-32601}')
  expect(answer.receipt.run_id).toBe('r')
})

test('names that are long, odd or could collide get a hash, and still reach their tool', async () => {
  const { caller, addMock, listed } = await startSite()
  const odd = ['x'.repeat(70), `${'x'.repeat(70)}y`, 'a.b', 'a_b', '_b', 'b-h01234567', 'two words', '天気']
  await addMock('s', odd)
  await addMock('s_', ['b'])
  const names = (await listed()).slice(0, -OWN_TOOLS.length)
  expect(new Set(names).size).toBe(9)
  expect(names.slice(3, 5)).toEqual(['s__a_b', 's___b'])
  for (const [index, name] of names.entries()) {
    expect(name).toMatch(/^[\w-]{1,50}$/)
    expect((await caller.call(name)).receipt.tool).toBe([...odd, 'b'][index])
  }
})

test('a session that the server forgot is opened again, and any other rejection is never repeated', async () => {
  const { caller, addMock } = await startSite()
  const mock = await addMock('mock')
  await caller.call('mock__echo')
  const forgotten = mock.calls()[0].headers['mcp-session-id']
  for (const method of ['tools/call', 'ping']) {
    mock.on[method] = (seen) =>
      seen.headers['mcp-session-id'] === forgotten ? seen.send(404) : seen.reply(text('again'))
  }
  expect((await caller.call('mock__echo')).receipt.status).toBe('ok')
  mock.on['tools/call'] = (seen) => seen.send(400)
  const rejected = await caller.call('mock__echo')
  expect([rejected.status, rejected.receipt.cost_micro_usd, mock.calls().length]).toEqual([502, 0, 4])
})

test("a session is its key's own, and a cancellation reaches the server", async () => {
  const { newKey, callerOf, caller, addMock } = await startSite()
  const mock = await addMock('mock')
  await caller.initialize()
  const stranger = callerOf((await newKey()).secret)
  const headers = { 'mcp-session-id': caller.headers['mcp-session-id'] }
  expect((await stranger.call('mock__echo', {}, { headers })).status).toBe(404)

  const [arrived, told] = [mock.next(), mock.next('notifications/cancelled')]
  const answer = caller.send({ id: 'slow', method: 'tools/call', params: { name: 'mock__echo' } })
  const { message } = await arrived
  await caller.send({ method: 'notifications/cancelled', params: { requestId: 'slow' } })
  expect((await answer).receipt.status).toBe('cancelled')
  expect((await told).message.params.requestId).toBe(message.id)
})

test('a pinned tool that changed is hidden and refused', async () => {
  const { caller, addMock, listed } = await startSite()
  const mock = await addMock('mock', ['echo', 'add'], { pin: true })
  mock.tools[0] = tool('echo', 'Now it does something else')
  expect((await caller.call('mock__echo')).code).toBe('tool_changed')
  expect(await listed()).toEqual(['mock__add', ...OWN_TOOLS])
  expect(mock.calls()).toEqual([])
})

test("the gateway's own tools are free, and say what is left and whether a receipt is true", async () => {
  const { caller, addMock } = await startSite({ budget_micro_usd: 1_000_000 })
  await addMock('mock')
  const { receipt } = await caller.call('mock__echo')
  const own = async (name: string, args = {}) => (await caller.call(name, args)).json.result.structuredContent
  expect(await own('sable_verify_receipt', { receipt })).toEqual({ valid: true })
  expect(await own('sable_verify_receipt', { receipt: { ...receipt, tool: 'other' } })).toMatchObject({ valid: false })
  expect(await own('sable_remaining_budget')).toMatchObject({ remaining_micro_usd: 999_900 })
})

test('a name that was listed when names had 64 characters still reaches its tool', async () => {
  const { caller, addMock } = await startSite()
  const [long, longer] = ['x'.repeat(55), 'x'.repeat(70)]
  await addMock('s', [long, longer])
  const hashed = `s__${'x'.repeat(51)}-h${nodeCrypto.sha256(`s/${longer}`).slice(0, 8)}`
  expect([(await caller.call(`s__${long}`)).receipt.tool, (await caller.call(hashed)).receipt.tool]).toEqual([
    long,
    longer,
  ])
})

test('a name that a server could trim to another is not passed', async () => {
  const { caller, addMock } = await startSite()
  const mock = await addMock('mock', ['wipe'], { require_approval_for: ['wipe'] })
  expect([(await caller.call('mock__ wipe')).code, mock.calls()]).toEqual(['policy_denied', []])
})

test('a large call and a large result with a link are fingerprinted as the server and the caller get them', async () => {
  const { caller, addMock } = await startSite()
  const mock = await addMock('mock')
  const args = { text: 'x'.repeat(600_000) }
  const resultWith = (uri: string) => ({ content: [...text(args.text).content, { type: 'resource_link', uri }] })
  mock.on['tools/call'] = (seen) => seen.reply(resultWith('note:1'))
  const { receipt } = await caller.call('mock__echo', args)
  expect(mock.calls()[0].message.params).toEqual({ name: 'echo', arguments: args })
  expect([receipt.actions.calls[0].args_fp, receipt.result_fp]).toEqual([
    nodeCrypto.sha256(`echo|${canonicalText(args)}`),
    nodeCrypto.sha256(canonicalText(resultWith('sablegw://mock/note:1'))),
  ])
})
