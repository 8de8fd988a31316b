import { describe, expect, test } from 'vitest'
import { tool } from '../support/upstream.ts'
import { callOf, MODERN, MODERN_META, modern, progress, rawStatus, startGateway } from './fixture.ts'

const TRACE = { traceparent: '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', tracestate: 'a=b' }
const encoded = (name: string) => `=?base64?${Buffer.from(name).toString('base64')}?=`

test("the server gets the MCP headers, trace context and its own credentials, and nothing else of the caller's", async () => {
  const server = { auth_header: 'Bearer upstream-token', headers: { 'x-api-key': 'upstream-key' } }
  const { agent, upstream } = await startGateway({ server })
  const kept = { ...TRACE, 'mcp-param-region': 'eu', 'mcp-param-note': encoded('é') }
  const dropped = {
    cookie: 'a=b',
    'mcp-param-zone': 'us',
    'x-api-key': 'mine',
    'x-forwarded-for': '10.0.0.1',
    'last-event-id': '4',
    accept: '*/*',
  }
  agent.url += '?token=mine'
  await agent.send(
    ...modern(
      'tools/call',
      { name: 'echo', arguments: { region: 'eu', note: 'é' } },
      { headers: { ...kept, ...dropped } },
    ),
  )
  const { host, connection, 'content-length': length, ...headers } = upstream.seen[0].headers
  expect(upstream.seen[0].url).toBe('/mcp')
  expect(headers).toEqual({
    ...kept,
    accept: 'application/json, text/event-stream',
    authorization: 'Bearer upstream-token',
    'content-type': 'application/json',
    'mcp-method': 'tools/call',
    'mcp-name': 'echo',
    'mcp-protocol-version': MODERN,
    'user-agent': expect.stringMatching(/^sablegw\//),
    'x-api-key': 'upstream-key',
  })
})

test.each(['JSON', 'a stream'])(
  "the caller gets only the server's MCP headers and trace context with %s",
  async (form) => {
    const { agent, upstream } = await startGateway()
    const kept = { ...TRACE, 'mcp-protocol-version': '2025-11-25', 'mcp-session-id': 'caf\xe9' }
    const dropped = [
      'set-cookie',
      'www-authenticate',
      'location',
      'server',
      'x-sable-error',
      'access-control-allow-origin',
    ]
    upstream.on['tools/call'] = (seen) => {
      seen.response.setHeaders(new Headers([...Object.entries(kept), ...dropped.map((name) => [name, 'theirs'])]))
      if (form !== 'JSON') seen.event(progress(1))
      seen.reply({})
    }
    const { headers } = await agent.call('echo')
    expect(Object.fromEntries(headers)).toMatchObject({ ...TRACE, 'mcp-protocol-version': '2025-11-25' })
    expect(headers.get('mcp-session-id')).toMatch(/^caf/)
    expect(dropped.filter((name) => headers.has(name))).toEqual([])
  },
)

describe('Mcp-Method and Mcp-Name must say what the body says', () => {
  const echo = (headers) => modern('tools/call', { name: 'echo' }, { headers })

  test.each([
    ['no method', echo({ 'mcp-method': undefined })],
    ['another method', echo({ 'mcp-method': 'tools/list' })],
    ['no name', echo({ 'mcp-name': undefined })],
    ['another name', echo({ 'mcp-name': 'secret' })],
    ['a name in another case', echo({ 'mcp-name': 'Echo' })],
    ['another name, encoded', echo({ 'mcp-name': encoded('secret') })],
    ['another URI', modern('resources/read', { uri: 'a:b' }, { headers: { 'mcp-name': 'a:c' } })],
    ['no headers, with the version in _meta', [callOf(1, 'echo', { _meta: MODERN_META })]],
    ['another name under an older version', [callOf(1), { headers: { 'mcp-name': 'secret' } }]],
  ])('%s', async (_name, request) => {
    const { agent, expectBlocked } = await startGateway()
    expect(await agent.send(...request)).toMatchObject({ status: 400, json: { id: 1, error: { code: -32020 } } })
    await expectBlocked({ code: 'header_mismatch', event: 'mcp_request_blocked' })
  })

  test('an encoded name passes', async () => {
    const { agent, upstream } = await startGateway()
    const headers = { 'mcp-name': encoded('翻訳') }
    expect((await agent.send(...modern('tools/call', { name: '翻訳' }, { headers }))).receipt.tool).toBe('翻訳')
    expect(upstream.seen).toMatchObject([{ headers }])
  })
})

test("an older server's answer to server/discover keeps its status, so that the client falls back", async () => {
  const { agent, upstream } = await startGateway()
  const error = { code: -32000, message: 'Bad Request: Server not initialized' }
  upstream.on['server/discover'] = (seen) => seen.send(400, JSON.stringify({ jsonrpc: '2.0', error, id: null }))
  expect(await agent.send(...modern('server/discover'))).toMatchObject({ status: 400, json: { id: 1, error } })
})

describe('an Mcp-Param header must say what its argument says', () => {
  const schema = { type: 'object', properties: { place: { type: 'string', 'x-mcp-header': 'Zone' } } }

  test.each([
    [{ region: 'eu' }, { 'mcp-param-region': 'us' }, false],
    [{ region: 'eu', Region: 'us' }, { 'mcp-param-region': 'us' }, false],
    [{ region: null }, { 'mcp-param-region': 'null' }, false],
    [{ place: 'eu', zone: 'us' }, { 'mcp-param-zone': 'us' }, false],
    [{}, { 'mcp-param-zone': 'us' }, false],
    [{ count: 42 }, { 'mcp-param-count': '0x2a' }, false],
    [{ place: 'eu', zone: 'us' }, { 'mcp-param-zone': 'eu' }, true],
    [{ count: 42, dry: true }, { 'mcp-param-count': '42', 'mcp-param-dry': 'true' }, true],
  ])('%j with %j', async (args, headers, passes) => {
    const { agent, upstream } = await startGateway()
    upstream.tools = [{ ...tool('echo'), inputSchema: schema }]
    await agent.request('tools/list')
    const { code } = await agent.call('echo', args, { headers })
    expect(code).toBe(passes ? undefined : 'header_mismatch')
    expect(upstream.calls()).toMatchObject(passes ? [{ headers }] : [])
  })

  test('a header that repeats nothing of its request stays behind', async () => {
    const { agent, upstream } = await startGateway()
    await agent.request('tools/list', {}, { headers: { 'mcp-name': 'secret', 'mcp-param-region': 'us' } })
    expect(Object.keys(upstream.seen[0].headers).filter((name) => name.startsWith('mcp-'))).toEqual([])
  })
})

test("an offer of HTTP/2, as Java's client makes, is ignored", async () => {
  const { agent, upstream } = await startGateway()
  const lines = ['connection: Upgrade, HTTP2-Settings', 'upgrade: h2c', 'http2-settings: AAEAAEAA']
  expect(await rawStatus(agent, { lines, body: JSON.stringify({ jsonrpc: '2.0', ...callOf(1) }) })).toBe(200)
  expect(upstream.calls()[0].headers).not.toHaveProperty('upgrade')
})

test('a body with a byte order mark and Windows line ends is the same call', async () => {
  const { agent, upstream } = await startGateway()
  const body = JSON.stringify({ jsonrpc: '2.0', ...callOf(1) }, null, 2).replaceAll('\n', '\r\n')
  expect((await agent.send(`\ufeff${body}\r\n`)).receipt.status).toBe('ok')
  expect(upstream.calls()[0].body).toBe(`${body}\r\n`)
})
