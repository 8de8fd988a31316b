import { describe, expect, test, vi } from 'vitest'
import { editKey, revokeKey } from '../../src/admin/keys/operations.ts'
import { setKillSwitch } from '../../src/admin/kill-switch.ts'
import { showReceipt } from '../../src/admin/ledger/receipts.ts'
import { addServer } from '../../src/admin/servers/add.ts'
import { removeServer } from '../../src/admin/servers/remove.ts'
import { LedgerWriter } from '../../src/store/ledger/ledger-writer.ts'
import { callOf, modern, skipAhead, startGateway } from './fixture.ts'

const AS_MCP_CLIENT = { headers: { 'mcp-protocol-version': '2025-11-25' } }
const limit = (input) => (home) => home.run(editKey, { id: home.agent.id, ...input })

describe('a refusal has its status, except for an MCP client', () => {
  test.each([
    ['policy_denied', 403, (home) => home.editServer({ allowed_tools: [] })],
    ['server_disabled', 403, (home) => home.editServer({ enabled: false })],
    ['paused', 403, (home) => home.run(setKillSwitch, { paused: true })],
    ['budget_exceeded', 402, limit({ budget_micro_usd: 99 })],
    ['breaker_open', 429, limit({ breaker_micro_usd_per_minute: 99 })],
  ])('%s', async (code, status, arrange) => {
    const home = await startGateway()
    await arrange(home)
    const plain = await home.agent.send(callOf('a'))
    expect(plain).toMatchObject({ status, code, json: { jsonrpc: '2.0', id: 'a' } })
    expect(plain.json.error.code).toBeGreaterThan(0)
    await home.expectBlocked({ event: 'mcp_tool_blocked', code, tool: 'echo', server_id: home.serverId })
    const client = await home.agent.send(callOf('a'), AS_MCP_CLIENT)
    expect([client.status, client.headers.get('x-sable-error')]).toEqual([200, code])
    const { message, data } = plain.json.error
    const result = { content: [{ type: 'text', text: message }], isError: true, _meta: { sable_refusal: data } }
    const staysAnError = code === 'policy_denied' || code === 'server_disabled'
    expect(client.json).toEqual(staysAnError ? plain.json : { jsonrpc: '2.0', id: 'a', result })
  })

  test('arguments that break a rule are a result too, in both eras', async () => {
    const argument_rules = [{ tool: 'echo', schema: { required: ['text'] } }]
    const { agent } = await startGateway({ server: { argument_rules } })
    const refused = { isError: true, _meta: { sable_refusal: { code: 'policy_denied' } } }
    expect((await agent.send(callOf(1), AS_MCP_CLIENT)).json.result).toMatchObject(refused)
    const { json } = await agent.send(...modern('tools/call', { name: 'echo' }))
    expect(json.result).toMatchObject({ ...refused, resultType: 'complete' })
  })

  test('a client of 2025-03-26, which sends no version, is known by its session', async () => {
    const { agent } = await startGateway({ server: { allowed_tools: [] } })
    await agent.initialize()
    delete agent.headers['mcp-protocol-version']
    expect(await agent.call('echo')).toMatchObject({ status: 200, code: 'policy_denied' })
  })

  test('a server that is down, on initialize too', async () => {
    const { agent, upstream } = await startGateway()
    upstream.stop()
    const plain = await agent.call('echo')
    expect(plain).toMatchObject({ status: 502, code: 'upstream_unreachable', receipt: { cost_micro_usd: 0 } })
    expect(plain.json.error.message).toContain('"demo" cannot be reached: the connection was refused')
    expect(await agent.initialize()).toMatchObject({ status: 200, code: 'upstream_unreachable' })
    expect(await agent.call('echo')).toMatchObject({ status: 200, code: 'upstream_unreachable' })
    expect((await agent.send({ method: 'notifications/initialized' })).status).toBe(502)
  })
})

describe('a bad key is 401 for everyone, and only one that has ended goes on record, once a minute', () => {
  test.each([
    ['invalid_key', ({ agent }) => Object.assign(agent.headers, { authorization: 'Bearer sk-sable_wrong' })],
    ['invalid_key', ({ agent }) => Object.assign(agent.headers, { authorization: `Basic ${agent.secret}` })],
    ['invalid_key', ({ agent }) => delete agent.headers.authorization],
    ['key_revoked', ({ agent, run }) => run(revokeKey, { id: agent.id })],
    ['key_expired', () => skipAhead(7_200_000)],
  ])('%s (%#)', async (code, arrange) => {
    const home = await startGateway({ key: { expires_at: new Date(Date.now() + 3_600_000).toISOString() } })
    expect((await home.agent.call('echo')).status).toBe(200)
    await arrange(home)
    expect(await home.agent.send(callOf(7), AS_MCP_CLIENT)).toMatchObject({ status: 401, code, json: { id: 7 } })
    expect(home.upstream.seen).toHaveLength(1)
    await home.agent.call('echo')
    const recorded = code === 'invalid_key' ? [] : [{ code, key_id: home.agent.id }]
    expect(await home.records('mcp_refusal')).toMatchObject(recorded)
    expect(home.reports.at(-1)).toMatchObject({ status: 'refused', refusal: { code } })
  })
})

test("a server that is unknown, removed or not this key's gets the same 404", async () => {
  const { run, upstream, newKey, callerWith } = await startGateway()
  for (const name of ['other', 'gone']) await run(addServer, { name, url: upstream.url, allow_private: true })
  const { secret } = await newKey({ server_ids: ['demo', 'gone'] })
  await run(removeServer, { id: 'gone' })
  const ask = (name: string) => callerWith(secret, name).call('echo', {}, AS_MCP_CLIENT)
  const unknown = await ask('none')
  expect(unknown).toMatchObject({ status: 404, code: 'unknown_server' })
  for (const name of ['other', 'gone']) expect(await ask(name)).toMatchObject({ status: 404, text: unknown.text })
  expect(upstream.calls()).toEqual([])
  expect((await ask('demo')).receipt.status).toBe('ok')
})

test('a pause stops calls and reads until it is lifted, and lets a client connect and list', async () => {
  const { agent, run } = await startGateway()
  await run(setKillSwitch, { paused: true })
  expect((await agent.initialize()).json).toHaveProperty('result')
  expect((await agent.request('tools/list')).json.result.tools).toHaveLength(3)
  expect((await agent.request('resources/read', { uri: 'a:b' })).code).toBe('paused')
  await run(setKillSwitch, { paused: false })
  expect((await agent.call('echo')).receipt.status).toBe('ok')
})

test('a refusal is on record with the rules that refused it', async () => {
  const { agent, run, records } = await startGateway({ server: { allowed_tools: ['add'] } })
  await agent.call('echo')
  const [{ request_id }] = await records('mcp_refusal')
  expect((await run(showReceipt, { id: request_id })).rules.server.allowed_tools).toEqual(['add'])
})

describe('when the ledger cannot be written', () => {
  const failOnce = () => vi.spyOn(LedgerWriter.prototype, 'commit').mockRejectedValueOnce(new Error('disk full'))

  test('a call does not run', async () => {
    const { agent, upstream, faults } = await startGateway()
    failOnce()
    const answer = await agent.call('echo')
    expect(answer).toMatchObject({ status: 503, code: 'ledger_unavailable' })
    expect(answer.json.error.message).toContain('did not run')
    expect(upstream.seen).toEqual([])
    expect(faults.splice(0)).toHaveLength(1)
    expect((await agent.call('echo')).receipt.status).toBe('ok')
  })

  test('a result is withheld, and its receipt is written later', async () => {
    const { agent, upstream, faults, settled } = await startGateway()
    upstream.on['tools/call'] = (seen) => failOnce() && seen.reply({ withheld: 'the-result' })
    const answer = await agent.call('echo')
    expect(answer).toMatchObject({ status: 503, code: 'ledger_unavailable' })
    expect(answer.text).toContain('The tool ran')
    expect(answer.text).not.toContain('the-result')
    expect(await settled()).toMatchObject({ status: 'ok', cost_micro_usd: 100 })
    expect(faults.splice(0)).toHaveLength(1)
  })
})
