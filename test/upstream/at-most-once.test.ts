import { expect, onTestFinished, test } from 'vitest'
import { saveLogin } from '../../src/upstream/oauth/login-state.ts'
import { startGateway } from '../gateway/fixture.ts'
import { serveOnLoopback } from '../support/loopback.ts'
import { RpcCaller } from '../support/rpc.ts'
import { text } from '../support/upstream.ts'

const error = (id, message, code = -32000) => JSON.stringify({ jsonrpc: '2.0', id, error: { code, message } })

test.each([
  ['400 with its id', 400, (id) => error(id, 'The tool failed'), 1],
  ['404 with its id', 404, (id) => error(id, 'No such customer'), 1],
  ['400 with its id, after ending the session itself', 400, (id) => error(id, 'The session has ended'), 1],
  ["400 with its id and a tool's words about a session", 400, (id) => error(id, 'Invalid session'), 1],
  ["404 with its id and a tool's code", 404, (id) => error(id, 'Session not found', -32603), 1],
  ['400 for another cause, with no id', 400, () => error(null, 'The tool failed'), 1],
  ['500', 500, () => '', 1],
  ['a bare 404', 404, () => '', 2],
  ["the TypeScript SDK's 404", 404, () => error(null, 'Session not found', -32001), 2],
  ["the Python SDK's 404", 404, () => error('server-error', 'Not Found: Session has been terminated', -32600), 2],
  ["the reference server's 400", 400, (id) => error(id, 'Bad Request: No valid session ID provided'), 2],
])('a call that gets %s, in a session that is then gone', async (_name, status, body, times) => {
  const { upstream, agent } = await startGateway()
  const oneUrl = new RpcCaller(agent.url.replace(/\/servers.*/, ''), agent.secret)
  await oneUrl.call('demo__add')
  const lost = upstream.calls()[0].headers['mcp-session-id']
  upstream.on['tools/call'] = upstream.on.ping = (seen) =>
    seen.headers['mcp-session-id'] === lost ? seen.send(status, body(seen.message.id)) : seen.reply(text('ran'))
  const { receipt } = await oneUrl.call('demo__echo')
  expect([upstream.calls().length - 1, receipt.status === 'ok']).toEqual([times, times === 2])
})

test.each([
  ['a challenge', { 'www-authenticate': 'Bearer' }, (id) => error(id, 'Log in'), 2],
  ['no body', {}, () => '', 2],
  ['an error with its id and no challenge', {}, (id) => error(id, 'The backend said 401'), 1],
])('a call that gets a 401 with %s', async (_name, headers, body, times) => {
  const { upstream, agent, store, serverId } = await startGateway()
  const { origin } = new URL(upstream.url)
  const authority = await serveOnLoopback((_, response) =>
    response.end(JSON.stringify({ access_token: 'second', token_type: 'Bearer' })),
  )
  onTestFinished(authority.stop)
  const metadata = { issuer: origin, token_endpoint: authority.url }
  const tokens = { access: 'first', refresh: 'refresh' }
  const login = { origin, resource: upstream.url, metadata, client: { client_id: 'id' }, tokens }
  await store.change(({ store }) => saveLogin(store, { serverId }, login))
  upstream.on['tools/call'] = (seen) =>
    seen.headers.authorization === 'Bearer first' ? seen.send(401, body(seen.message.id), headers) : seen.reply({})
  await agent.call('echo')
  expect(upstream.calls()).toHaveLength(times)
})
