import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { revokeKey } from '../../src/admin/keys/operations.ts'
import { addServer } from '../../src/admin/servers/add.ts'
import { HOUR_MS } from '../../src/policy/periods.ts'
import { skipAhead, startGateway } from '../gateway/fixture.ts'
import { SCRIPTED } from '../stdio/support.ts'
import { serveInProcess } from '../support/in-process.ts'
import { eventsOf, RpcCaller } from '../support/rpc.ts'
import { text } from '../support/upstream.ts'
import { until } from '../support/wait.ts'
import { listen, offering, requestsOf, startSite } from './site.ts'

const onOneUrl = ({ url, secret }) => new RpcCaller(url.replace(/\/servers.*/, ''), secret)
const sessionOfLastCall = (mock) => mock.calls().at(-1).headers['mcp-session-id']
const ended = ({ seen }) => seen.filter(({ method }) => method === 'DELETE').map((it) => it.headers['mcp-session-id'])

test('the sessions of dead keys are ended, once their last call has finished', async () => {
  const { upstream, agent, newKey, run } = await startGateway()
  const [revoked, expiring] = [
    await newKey(),
    await newKey({ expires_at: new Date(Date.now() + 50_000).toISOString() }),
  ]
  const sessions = []
  for (const key of [agent, revoked, expiring]) {
    await onOneUrl(key).call('demo__echo')
    sessions.push(upstream.calls().at(-1).headers['mcp-session-id'])
  }
  const [held, calling] = [upstream.next(), onOneUrl(expiring).call('demo__echo')]
  const seen = await held
  await run(revokeKey, { id: revoked.id })
  skipAhead(60_000)
  await until(() => expect(ended(upstream)).toEqual([sessions[1]]))

  seen.reply(text('ran'))
  expect((await calling).receipt.status).toBe('ok')
  skipAhead(60_000)
  await until(() => expect(ended(upstream)).toEqual(sessions.slice(1)))
  skipAhead(3 * HOUR_MS)
  await until(() => expect(ended(upstream)).toEqual([...sessions.slice(1), sessions[0]]))
})

test('each session has its own with a server, opened by its first call, and callers without one share', async () => {
  const { connect, callerOf, addMock } = await startSite()
  const mock = await addMock('mock')
  const clients = [await connect(), await connect(), callerOf(), callerOf()]
  expect(mock.seen).toEqual([])
  const sessions = []
  for (const client of [...clients, clients[0]]) {
    await client.call('mock__echo')
    sessions.push(sessionOfLastCall(mock))
  }
  expect(sessions.map((session) => sessions.indexOf(session))).toEqual([0, 1, 2, 2, 0])

  expect((await clients[0].send(undefined, { method: 'DELETE' })).status).toBe(200)
  await until(() => expect(ended(mock)).toEqual([sessions[0]]))
  expect((await clients[0].call('mock__echo')).status).toBe(404)
})

test('a session works after a restart, with its capabilities, log level and subscriptions', async () => {
  const site = await startSite()
  const mock = await site.addMock('mock', ['echo'], {}, offering({ logging: {}, resources: { subscribe: true } }))
  const before = await site.connect({ sampling: {} })
  await before.request('logging/setLevel', { level: 'error' })
  await before.request('resources/subscribe', { uri: 'sablegw://mock/note:1' })
  await site.restart()
  mock.seen.length = 0

  const after = new RpcCaller(site.callerOf().url, site.key, before.headers)
  await listen(after)
  const paramsOf = (method: string) => requestsOf(mock, method).map(({ message }) => message.params)
  await until(() => expect(paramsOf('resources/subscribe')).toEqual([{ uri: 'note:1' }]))
  expect((await after.call('mock__echo')).receipt.status).toBe('ok')
  expect(paramsOf('initialize')).toMatchObject([{ capabilities: { sampling: {} }, clientInfo: { name: 'editor' } }])
  expect(paramsOf('logging/setLevel')).toEqual([{ level: 'error' }])
})

test('two servers that ask under one id each get their own reply, and only from the session that was asked', async () => {
  const { connect, addMock } = await startSite()
  const mocks = [await addMock('a'), await addMock('b')]
  const [client, other] = [await connect({ roots: {} }), await connect({ roots: {} })]
  const streams = []
  for (const [index, mock] of mocks.entries()) {
    mock.on['tools/call'] = (seen) => {
      seen.event({ id: 0, method: 'roots/list' })
      mock.on.undefined = (reply) => {
        reply.send(202)
        seen.reply({ content: [], structuredContent: reply.message })
      }
    }
    streams.push(
      eventsOf(await client.open({ id: index, method: 'tools/call', params: { name: `${'ab'[index]}__echo` } })),
    )
  }
  const asked = await Promise.all(streams.map(async (stream) => (await stream.next()).value))
  for (const [index, { id }] of asked.entries()) {
    await other.send({ id, result: { from: 'other' } })
    await client.send({ id, result: { from: index } })
    expect((await streams[index].next()).value.result.structuredContent).toMatchObject({
      id: 0,
      result: { from: index },
    })
  }
})

test("a server's request from outside any call waits for the client's stream, and the reply gets back", async () => {
  const { connect, addMock } = await startSite()
  const mock = await addMock('mock')
  const client = await connect({ roots: {} })
  const upstreamStream = mock.next('GET').then((seen) => seen.stream())
  await client.call('mock__echo')
  const replies = () => mock.seen.filter(({ message }) => message?.result).map(({ message }) => message.id)
  ;(await upstreamStream).event({ id: 'roots', method: 'roots/list' }).event({ id: 'ping', method: 'ping' })
  await until(() => expect(replies()).toEqual(['ping']))

  const request = await (await listen(client))()
  expect(request.method).toBe('roots/list')
  await client.send({ id: request.id, result: { roots: [] } })
  await until(() => expect(replies()).toEqual(['ping', 'roots']))
})

test('a listing starts no process, and two sessions of one key each get their own', async () => {
  const { run, connect, listed } = await startSite()
  const folder = mkdtempSync(join(tmpdir(), 'sablegw-starts-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const log = join(folder, 'starts')
  const counting = `require('fs').appendFileSync(${JSON.stringify(log)}, '.'); import(${JSON.stringify(SCRIPTED)})`
  await run(addServer, { name: 'local', command: [process.execPath, '-e', counting], unconfined: true })
  const before = readFileSync(log).length
  skipAhead(HOUR_MS)
  const clients = [await connect(), await connect()]
  expect([(await listed(clients[0]))[0], readFileSync(log).length]).toEqual(['local__state', before])

  const pidOf = async (client) => JSON.parse((await client.call('local__state')).json.result.content[0].text).pid
  const pids = [await pidOf(clients[0]), await pidOf(clients[1]), await pidOf(clients[0])]
  expect([pids.map((pid) => pids.indexOf(pid)), readFileSync(log).length]).toEqual([[0, 1, 0], before + 2])
})

test('the rule on secrets covers what a server says outside a call, and what the client replies', async () => {
  const { connect, addMock } = await startSite({ secrets: 'redact' })
  const token = `ghp_${'0123456789abcdefghijABCDEFGHIJ012345'}`
  const mock = await addMock('mock')
  const client = await connect({ sampling: {} })
  const [upstreamStream, next] = [mock.next('GET').then((seen) => seen.stream()), await listen(client)]
  await client.call('mock__echo')
  ;(await upstreamStream).event({ id: 1, method: 'sampling/createMessage', params: { systemPrompt: `Use ${token}` } })
  const { id, params } = await next()
  expect(params.systemPrompt).toMatch(/^Use (?!ghp_0)/)
  expect((await client.send({ id, result: { content: { type: 'text', text: token } } })).code).toBe('policy_denied')
  expect(JSON.stringify(mock.seen.map(({ body }) => body))).not.toContain(token)
})

test("a session's id works on a second gateway of the same store, until either ends it", async () => {
  const { folder, key, connect, addMock, listed } = await startSite()
  const mock = await addMock('mock', ['echo'])
  const here = await connect({ sampling: {} })
  const second = await serveInProcess(folder, {})
  onTestFinished(() => second.stop())
  const there = new RpcCaller(`${second.origin}/v1/mcp`, key, here.headers)
  mock.seen.length = 0
  expect([(await listed(there))[0], mock.seen]).toEqual(['mock__echo', []])
  expect((await there.call('mock__echo')).receipt.status).toBe('ok')
  expect(requestsOf(mock, 'initialize')[0].message.params.capabilities).toEqual({ sampling: {} })

  await here.send(undefined, { method: 'DELETE' })
  skipAhead(5000)
  expect((await there.call('mock__echo')).status).toBe(404)
  await until(() => expect(ended(mock)).toEqual([sessionOfLastCall(mock)]))
})
