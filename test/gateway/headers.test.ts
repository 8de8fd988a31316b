import { describe, expect, test } from 'vitest'
import { callOf, MODERN, MODERN_META, modern, progress, startGateway } from './fixture.ts'

const TRACE = { traceparent: '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', tracestate: 'a=b' }
const encoded = (name: string) => `=?base64?${Buffer.from(name).toString('base64')}?=`

test("the server gets the MCP headers, trace context and its own credentials, and nothing else of the caller's", async () => {
  const server = { auth_header: 'Bearer upstream-token', headers: { 'x-api-key': 'upstream-key' } }
  const { agent, upstream } = await startGateway({ server })
  const kept = { ...TRACE, 'mcp-param-region': 'eu', 'mcp-param-note': encoded('é') }
  const dropped = {
    cookie: 'a=b',
    'x-api-key': 'mine',
    'x-forwarded-for': '10.0.0.1',
    'last-event-id': '4',
    accept: '*/*',
  }
  agent.url += '?token=mine'
  await agent.send(...modern('tools/call', { name: 'echo' }, { headers: { ...kept, ...dropped } }))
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
