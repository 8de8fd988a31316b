import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { COMMAND, freePort, TempHome } from '../support/cli.ts'
import { startUpstream, text } from '../support/upstream.ts'
import { BOTH_ERAS } from './support.ts'

const MODERN = {
  'io.modelcontextprotocol/protocolVersion': '2026-07-28',
  'io.modelcontextprotocol/clientCapabilities': {},
}
const INITIALIZE = {
  id: 0,
  method: 'initialize',
  params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'test', version: '1' } },
}
const call = (id, params = {}) => ({ id, method: 'tools/call', params: { name: 'echo', ...params } })
const home = new TempHome()
let origin: string
let key: string

beforeAll(async () => {
  await home.ok(['servers', 'add', 'local', '--tools', 'era', '--unconfined', '--', process.execPath, BOTH_ERAS])
  key = (await home.json(['keys', 'create', 'agent'])).key
  origin = (await home.serve()).url
})
afterAll(() => home.remove())

function bridgeTo(url: string, SABLE_API_KEY = key) {
  const running = home.start(['connect', url], { env: { SABLE_API_KEY } })
  const say = (...messages) => {
    for (const message of messages) {
      running.child.stdin.write(
        `${typeof message === 'string' ? message : JSON.stringify({ jsonrpc: '2.0', ...message })}\n`,
      )
    }
  }
  async function finish() {
    running.child.stdin.end()
    const { code, stdout } = await running.exited
    expect(code).toBe(0)
    return stdout
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line))
  }
  return Object.assign(running, { say, finish })
}

/** The mock stands in for the gateway, to show what the bridge sends. */
async function bridgeToMock() {
  const mock = await startUpstream()
  onTestFinished(mock.stop)
  return { mock, bridge: bridgeTo(mock.url) }
}

test.each([
  ['legacy', {}],
  ['modern', { versionNegotiation: { mode: 'auto' } }],
])('a real %s client calls a tool through the gateway and is refused another', async (era, options) => {
  const client = new Client({ name: 'desktop', version: '1' }, options)
  const [command, ...args] = [...COMMAND, 'connect', `${origin}/v1/mcp/servers/local`]
  await client.connect(new StdioClientTransport({ command, args, env: { SABLE_API_KEY: key } }))
  onTestFinished(() => client.close())
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['era'])
  expect(await client.callTool({ name: 'era' })).toMatchObject({
    content: [{ text: era }],
    _meta: { sable_receipt: { status: 'ok' } },
  })
  await expect(client.callTool({ name: 'grow' })).rejects.toMatchObject({ data: { code: 'policy_denied' } })
})

test('piped messages keep their bytes and their session, which ends with the input', async () => {
  const { mock, bridge } = await bridgeToMock()
  mock.on['tools/call'] = (seen) => seen.reply('{"n":\n9223372036854775807}')
  const line =
    '{"jsonrpc":"2.0", "id":1,"method":"tools/call","params":{"name":"echo","arguments":{"n":9223372036854775807}}}'
  bridge.say(INITIALIZE, { method: 'notifications/initialized' }, '', line)
  await bridge.finish()
  expect(bridge.stdout).toContain('{"jsonrpc":"2.0","id":1,"result":{"n": 9223372036854775807}}\n')
  const headers = {
    authorization: `Bearer ${key}`,
    'mcp-session-id': 'session-1',
    'mcp-protocol-version': '2025-06-18',
  }
  expect(mock.calls()).toMatchObject([{ body: line, headers }])
  expect(mock.seen.findLast(({ method }) => method === 'DELETE')).toMatchObject({ headers })
})

test('the listening stream is relayed, and opened again when it drops', async () => {
  const { mock, bridge } = await bridgeToMock()
  const opened = mock.next('GET')
  bridge.say(INITIALIZE, { method: 'notifications/initialized' })
  const first = await opened
  const reopened = mock.next('GET')
  first.stream().response.end()
  ;(await reopened).event({ method: 'notifications/tools/list_changed' })
  await bridge.waitFor(/list_changed/, 'stdout')
  expect(await bridge.finish()).toHaveLength(2)
})

test.each([404, 400])('a session that now gets %i is started again once, unseen by the client', async (status) => {
  const { mock, bridge } = await bridgeToMock()
  for (const method of ['tools/call', 'ping']) {
    mock.on[method] = (seen) =>
      seen.headers['mcp-session-id'] === 'session-1' ? seen.send(status) : seen.reply(text('ran'))
  }
  bridge.say(INITIALIZE, { method: 'notifications/initialized' }, call(1), call(2))
  expect((await bridge.finish()).map(({ result }) => result.content?.[0].text)).toEqual([undefined, 'ran', 'ran'])
  expect(mock.seen.filter(({ message }) => message?.method === 'initialize')).toHaveLength(2)
})

test('a call that ran and ended its session is not repeated', async () => {
  const { mock, bridge } = await bridgeToMock()
  const error = { code: -32000, message: 'The tool failed' }
  mock.on['tools/call'] = mock.on.ping = (seen) =>
    seen.send(400, JSON.stringify({ jsonrpc: '2.0', id: seen.message.id, error }))
  bridge.say(`\ufeff${JSON.stringify({ jsonrpc: '2.0', ...INITIALIZE })}\r`, call(1))
  expect([(await bridge.finish())[1], mock.calls().length]).toEqual([{ jsonrpc: '2.0', id: 1, error }, 1])
})

test('a session that the server behind a proxy URL has forgotten is started again', async () => {
  const mock = await startUpstream()
  onTestFinished(mock.stop)
  await home.ok(['servers', 'add', 'forgetful', mock.url, '--allow-private', '--all-tools'])
  mock.on['tools/call'] = mock.on.ping = (seen) =>
    seen.headers['mcp-session-id'] === 'session-2' ? seen.send(404) : seen.reply(text('ran'))
  const bridge = bridgeTo(`${origin}/v1/mcp/servers/forgetful`)
  bridge.say(INITIALIZE, call(1))
  expect([(await bridge.finish())[1].result, mock.calls().length]).toMatchObject([text('ran'), 2])
})

test('a request that is rejected in a live session is not repeated', async () => {
  const { mock, bridge } = await bridgeToMock()
  mock.on['tools/call'] = (seen) => seen.send(400)
  bridge.say(INITIALIZE, { method: 'notifications/initialized' }, call(1))
  expect((await bridge.finish())[1].error.message).toContain('HTTP 400')
  expect(mock.calls()).toHaveLength(1)
})

test.each([
  ['with a notification in a session', undefined, 1],
  ['by hanging up without one', MODERN, 0],
])('a call is cancelled %s', async (_, _meta, notices) => {
  const { mock, bridge } = await bridgeToMock()
  const held = mock.next()
  bridge.say(...(_meta ? [] : [INITIALIZE]), call(7, { _meta }))
  const { closed } = await held
  bridge.say({ method: 'notifications/cancelled', params: { requestId: 7 } })
  await closed
  expect((await bridge.finish()).filter(({ id }) => id === 7)).toEqual([])
  expect(mock.seen.filter(({ message }) => message?.method === 'notifications/cancelled')).toHaveLength(notices)
})

test('a request of 2026-07-28 gets the headers that repeat its body', async () => {
  const { mock, bridge } = await bridgeToMock()
  const properties = { where: { properties: { city: { type: 'string', 'x-mcp-header': 'City' } } } }
  mock.tools = [{ name: 'echo', inputSchema: { type: 'object', properties } }]
  bridge.say({ id: 1, method: 'tools/list', params: { _meta: MODERN } })
  await expect.poll(() => bridge.stdout).toContain('echo')
  bridge.say(call(2, { arguments: { where: { city: 'Zürich' } }, _meta: MODERN }))
  await bridge.finish()
  expect(mock.calls()[0].headers).toMatchObject({
    'mcp-protocol-version': '2026-07-28',
    'mcp-method': 'tools/call',
    'mcp-name': 'echo',
    'mcp-param-city': '=?base64?WsO8cmljaA==?=',
  })
})

test('every failure becomes an error with the id and the cause', async () => {
  const { mock, bridge: cutShort } = await bridgeToMock()
  mock.on['tools/call'] = (seen) => seen.stream().response.end()
  const cases = [
    [cutShort, 'without a response'],
    [bridgeTo(`${origin}/v1/mcp/servers/local`, 'sk-sable_wrong'), 'invalid_key'],
    [bridgeTo(`${origin}/v1/mcp/servers/absent`), 'unknown_server'],
    [bridgeTo(`${origin}/elsewhere`), 'HTTP 404'],
    [bridgeTo(`http://127.0.0.1:${await freePort()}`), 'refused'],
  ]
  for (const [bridge, cause] of cases) {
    bridge.say('not JSON', call('mine'))
    expect(await bridge.finish()).toMatchObject([
      { id: null, error: { code: -32700 } },
      { id: 'mine', error: {} },
    ])
    expect(bridge.stdout).toContain(cause)
  }
})

test('without a key it says where to put one', async () => {
  const outcome = await home.run(['connect', origin], { env: { SABLE_API_KEY: undefined } })
  expect(outcome).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('SABLE_API_KEY') })
})
