import { describe, expect, test } from 'vitest'
import { addServer } from '../../src/admin/servers/add.ts'
import { text, tool } from '../support/upstream.ts'
import { callOf, modern, startGateway } from './fixture.ts'

const IN_SESSION = { 'mcp-session-id': 'session-2', 'mcp-protocol-version': '2025-11-25' }
const UNKNOWN = { status: 404, code: 'unknown_session' }

async function startSession(options?) {
  const home = await startGateway(options)
  await home.agent.initialize()
  home.upstream.seen.length = 0
  return home
}

test("a session's headers cross both ways until it is deleted", async () => {
  const { agent, upstream } = await startSession()
  expect(agent.headers).toMatchObject(IN_SESSION)
  await agent.call('echo')
  expect((await agent.send(undefined, { method: 'GET' })).status).toBe(405)
  expect((await agent.send(undefined, { method: 'DELETE' })).status).toBe(200)
  expect(await agent.call('echo')).toMatchObject(UNKNOWN)
  expect(upstream.seen).toMatchObject(['POST', 'GET', 'DELETE'].map((method) => ({ method, headers: IN_SESSION })))
})

test('a session that the server would not delete goes on', async () => {
  const { agent, upstream } = await startSession()
  upstream.on.DELETE = (seen) => seen.send(405)
  expect((await agent.send(undefined, { method: 'DELETE' })).status).toBe(405)
  expect((await agent.call('echo')).receipt.status).toBe('ok')
})

test.each([
  ['a call', callOf(1), 'POST'],
  ['a reply', { id: 0, result: {} }, 'POST'],
  ['a cancellation', { method: 'notifications/cancelled', params: { requestId: 1 } }, 'POST'],
  ['a stream', undefined, 'GET'],
  ['a deletion', undefined, 'DELETE'],
])("%s in another key's session is refused", async (_name, body, method) => {
  const { newKey, expectBlocked } = await startSession()
  const other = await newKey()
  expect(await other.send(body, { method, headers: IN_SESSION })).toMatchObject(UNKNOWN)
  await expectBlocked({ code: 'unknown_session', key_id: other.id })
})

test('a session is unknown on another server', async () => {
  const { agent, run, upstream, callerWith } = await startSession()
  await run(addServer, { name: 'other', url: upstream.url, allow_private: true })
  expect(await callerWith(agent.secret, 'other').send(callOf(1), { headers: IN_SESSION })).toMatchObject(UNKNOWN)
  expect(upstream.calls()).toEqual([])
})

test('a request of 2026-07-28 carries no session to the server', async () => {
  const { newKey, upstream } = await startSession()
  await (await newKey()).send(...modern('tools/call', { name: 'echo' }, { headers: { 'mcp-session-id': 'session-2' } }))
  expect(upstream.seen[0].headers).not.toHaveProperty('mcp-session-id')
})

test('a session keeps its owner across a restart', async () => {
  const { agent, newKey, restart, callerWith, upstream } = await startSession()
  await restart()
  expect(await (await newKey()).send(callOf(1), { headers: IN_SESSION })).toMatchObject(UNKNOWN)
  expect((await callerWith(agent.secret).send(callOf(1), { headers: IN_SESSION })).receipt.status).toBe('ok')
  expect(upstream.seen).toHaveLength(1)
})

test.each([404, 400])('when the server has forgotten a session, its %i arrives and is free', async (status) => {
  const { agent, upstream, spent } = await startSession()
  const error = { code: -32001, message: 'Session not found' }
  void upstream.next().then((seen) => seen.send(status, JSON.stringify({ jsonrpc: '2.0', id: null, error })))
  expect(await agent.send(callOf(9))).toMatchObject({ status, json: { id: 9, error } })
  expect(await spent()).toBe(0)
  delete agent.headers['mcp-session-id']
  await agent.initialize()
  expect((await agent.call('echo')).receipt.status).toBe('ok')
})

describe('a server sends each response to the latest request with its id, so an id in use is not sent again', () => {
  /** Answers as the official SDK does. */
  const respond = (upstream, asked, result) =>
    upstream.seen.findLast(({ message }) => message.id === asked.message.id).reply(result)

  test('a ping cannot collect the result of a call', async () => {
    const { agent, upstream } = await startSession()
    const calling = agent.send(callOf(5))
    const call = await upstream.next()
    const pinging = agent.send('{"jsonrpc":"2.0","id":5.0,"method":"ping"}')
    const ping = await upstream.next('ping')
    respond(upstream, call, text('paid for'))
    ping.reply({})
    expect((await pinging).text).toBe('{"jsonrpc":"2.0","id":5.0,"result":{}}')
    expect(await calling).toMatchObject({ json: { id: 5, result: text('paid for') }, receipt: { status: 'ok' } })
  })

  test('a read cannot collect a listing that was abandoned', async () => {
    const { agent, upstream } = await startSession({ server: { allowed_tools: [], allowed_resources: ['*'] } })
    const leaving = new AbortController()
    agent.send({ id: 5, method: 'tools/list' }, { signal: leaving.signal }).catch(() => {})
    const list = await upstream.next('tools/list')
    leaving.abort()
    await list.closed
    const reading = agent.send({ id: 5, method: 'resources/read', params: { uri: 'a:b' } })
    const read = await upstream.next('resources/read')
    respond(upstream, list, { tools: [tool('secret')] })
    read.reply({ contents: [] })
    expect((await reading).json).toEqual({ jsonrpc: '2.0', id: 5, result: { contents: [] } })
  })

  test('an id whose request was answered is sent again as it is', async () => {
    const { agent, upstream } = await startSession()
    await agent.send(callOf(5))
    await agent.send(callOf(5))
    expect(upstream.seen.map(({ message }) => message.id)).toEqual([5, 5])
  })
})
