import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js'
import { expect, onTestFinished, test } from 'vitest'
import { addServer } from '../../src/admin/servers/add.ts'
import { startGateway } from '../gateway/fixture.ts'
import { serveOnLoopback } from '../support/loopback.ts'
import { RpcCaller } from '../support/rpc.ts'
import { text } from '../support/upstream.ts'

/** The official SDK's server on the transport of 2024-11-05, with a counter in each session. */
async function startOldServer({ refusal = 405, endpoint = undefined } = {}) {
  const sessions = new Map()
  const state = { sessions, runs: 0, posts: [] }
  const { url, stop } = await serveOnLoopback(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://unused')
    if (request.headers['x-api-key'] !== 'sealed-credential') return response.writeHead(401).end()
    if (pathname === '/messages') {
      state.posts.push(request.headers)
      return sessions.get(searchParams.get('sessionId')).transport.handlePostMessage(request, response)
    }
    if (pathname === '/unanswered') return undefined
    if (request.method !== 'GET') return response.writeHead(refusal).end('Cannot POST')
    if (endpoint) return response.writeHead(200).write(`event: endpoint\r\ndata: ${endpoint}\r\n\r\n`)
    const [server, transport] = [
      new McpServer({ name: 'old', version: '1' }),
      new SSEServerTransport('/messages', response),
    ]
    let count = 0
    server.registerTool('count', {}, () => ++state.runs && text(String(++count)))
    server.registerTool('crash', {}, () => ++state.runs && new Promise(() => response.destroy()))
    server.registerTool('ask', {}, async ({ _meta, sendNotification }) => {
      await sendNotification({ method: 'notifications/progress', params: { ..._meta, progress: 1 } })
      const requestedSchema = { type: 'object', properties: {} }
      return text((await server.server.elicitInput({ message: 'Sure?', requestedSchema })).action)
    })
    sessions.set(transport.sessionId, { server, transport })
    response
      .on('close', () => sessions.delete(transport.sessionId))
      .setHeader('set-cookie', `lb=${transport.sessionId}`)
    await server.connect(transport)
  })
  onTestFinished(stop)
  const site = await startGateway()
  const headers = { 'x-api-key': 'sealed-credential' }
  const added = await site.run(addServer, { name: 'old', url, headers, allow_private: true })
  const proxy = site.callerWith(site.agent.secret, 'old')
  const oneUrl = new RpcCaller(proxy.url.replace(/\/servers.*/, ''), site.agent.secret)
  return { state, site, added, proxy, oneUrl }
}

async function connect({ url, headers }, options = {}) {
  const client = new Client({ name: 'test', version: '1' }, { capabilities: { elicitation: {} }, ...options })
  client.setRequestHandler('elicitation/create', () => ({ action: 'decline' }))
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }))
  onTestFinished(() => client.close())
  return client
}

test.each([404, 405])('a server on HTTP+SSE that answers a POST with %i is registered by its URL', async (refusal) => {
  const { state, added, proxy, oneUrl } = await startOldServer({ refusal })
  expect(added).toMatchObject({ test: { tools: ['count', 'crash', 'ask'] }, warnings: [] })
  const answers = await Promise.all([proxy.call('count'), proxy.call('count')])
  expect(answers.map(({ json }) => json.result.content)).toEqual([text('1').content, text('1').content])
  await expect.poll(() => state.sessions.size).toBe(0)
  expect([(await oneUrl.call('old__count')).receipt.status, state.runs]).toEqual(['ok', 3])
  expect(state.posts.filter(({ cookie }) => !/^lb=[\w-]+$/.test(cookie))).toEqual([])
})

test('official clients of both eras get sessions of their own, with progress, questions and notices', async () => {
  const { state, proxy } = await startOldServer()
  const clients = [await connect(proxy, { versionNegotiation: { mode: 'auto' } }), await connect(proxy)]
  for (const client of clients) {
    const steps = []
    expect(await client.callTool({ name: 'count' })).toMatchObject(text('1'))
    expect(await client.callTool({ name: 'ask' }, { onprogress: (step) => steps.push(step) })).toMatchObject(
      text('decline'),
    )
    expect(steps).toHaveLength(1)
  }
  const heard = new Promise((resolve) => clients[0].setNotificationHandler('notifications/tools/list_changed', resolve))
  for (const { server } of state.sessions.values()) server.sendToolListChanged()
  await heard
})

test('a call whose stream breaks is billed and not repeated, and the next gets a new session', async () => {
  const { state, oneUrl } = await startOldServer()
  await oneUrl.call('old__count')
  expect((await oneUrl.call('old__crash')).receipt.status).toBe('interrupted')
  expect([(await oneUrl.call('old__count')).json.result.content, state.runs]).toEqual([text('1').content, 3])
})

test('a flood of pings ends the session instead of taking a connection each', async () => {
  const ping = '\r\n\r\ndata: {"jsonrpc":"2.0","id":1,"method":"ping"}'
  const { added } = await startOldServer({ endpoint: `/unanswered${ping.repeat(500)}` })
  expect(added.warnings).toEqual([expect.stringContaining('too many requests')])
})

test('a URL on neither transport is not asked for a stream at every call', async () => {
  const { upstream, agent } = await startGateway()
  upstream.on['tools/call'] = (seen) => seen.send(405)
  for (const _ of [1, 2, 3]) await agent.call('echo')
  expect(upstream.seen.map(({ method }) => method)).toEqual(['POST', 'GET', 'POST', 'POST'])
})

test('nothing is posted to an endpoint on another origin', async () => {
  let posts = 0
  const elsewhere = await serveOnLoopback((_, response) => response.end(String(++posts)))
  onTestFinished(elsewhere.stop)
  const { added } = await startOldServer({ endpoint: elsewhere.url })
  expect([added.warnings, posts]).toEqual([[expect.stringContaining('another origin')], 0])
})
