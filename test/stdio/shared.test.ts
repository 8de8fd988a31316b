import { spawnSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, onTestFinished, test } from 'vitest'
import { locateHome } from '../../src/store/home.ts'
import { allGone, answerOf, Caller, isRunning, openStdio } from './support.ts'

/** Gives a way to open transports on one home, as several processes would. Its path is too long for a socket. */
function sharedServer() {
  const folder = mkdtempSync(join(tmpdir(), `sablegw-shared-${'x'.repeat(80)}`))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return (target = {}, options = {}) =>
    openStdio({ home: locateHome(folder), target: { shared: true, ...target }, ...options })
}

async function twoKeys() {
  const transport = sharedServer()()
  return Promise.all(['a', 'b'].map((key) => new Caller(transport, key).initialize()))
}

const pidOf = async (caller) => (await caller.value('state')).pid
const methodsHeard = async (caller) => (await caller.value('state')).heard.map((line) => JSON.parse(line).method)

test('every key, session and process of a home reaches one process, which has one handshake', async () => {
  const open = sharedServer()
  const [first, second] = [open(), open()]
  const callers = [new Caller(first, 'a'), new Caller(first, 'b'), new Caller(second, 'c')]
  await Promise.all([callers[0].initialize(), callers[2].initialize()])
  const pids = await Promise.all(callers.map(pidOf))
  expect(new Set(pids).size).toBe(1)
  await callers[0].send(undefined, 'DELETE')
  expect((await methodsHeard(callers[1])).filter((method) => /initialize/.test(method))).toHaveLength(2)
  const opening = { id: 7, method: 'initialize', params: { protocolVersion: '2025-03-26' } }
  expect(JSON.parse((await new Caller(second).send(opening)).messages[0])).toMatchObject({
    id: 7,
    result: { protocolVersion: '2025-03-26', serverInfo: { name: 'scripted' } },
  })
  await Promise.all([first.close(true), second.close(true)])
  await allGone(pids)
})

test('a changed command starts only when the old process has gone', async () => {
  const open = sharedServer()
  const old = open()
  const pid = await pidOf(new Caller(old))
  const next = new Caller(open({ env: { NEW: '1' } })).value('state')
  await old.close(false)
  expect([(await next).env.NEW, isRunning(pid)]).toEqual(['1', false])
})

test('a question passes only while one key is calling, and only that key can answer it', async () => {
  const [a, b] = await twoKeys()
  const call = a.call('ask', { method: 'elicitation/create' })
  const { id } = await call.event()
  for (let guess = id - 3; guess <= id + 3; guess++) await b.send({ id: guess, result: { action: 'accept' } })
  await a.send({ id, result: { action: 'decline' } })
  expect(answerOf(await call).result.action).toBe('decline')

  const held = b.call('hold', { name: 'b' }, { _meta: { progressToken: 't' } })
  await held.event()
  expect((await a.value('ask', { method: 'elicitation/create' })).error.code).toBe(-32601)
  expect((await a.call('announce', { method: 'notifications/message' })).messages).toHaveLength(1)
  // The same id, from another key, cancels nothing.
  await a.send({ method: 'notifications/cancelled', params: { requestId: 1 } })
  await a.call('release')
  expect([(await held).messages.length, answerOf(await held)]).toEqual([2, 'b'])
})

test('all hear of a changed list, and only its subscribers of a changed resource', async () => {
  const [a, b] = await twoKeys()
  const [toA, toB] = [a, b].map((caller) => caller.send(undefined, 'GET'))
  const params = { uri: 'file:///a' }
  for (const caller of [a, b]) await caller.send({ id: 1, method: 'resources/subscribe', params })
  await b.send({ id: 1, method: 'resources/unsubscribe', params })
  expect(await methodsHeard(a)).not.toContain('resources/unsubscribe')
  await b.call('announce', { method: 'notifications/resources/updated', params: { uri: 'file:///a/b' } })
  await b.call('announce', { method: 'notifications/tools/list_changed' })
  expect([(await toA.event(0)).method, (await toA.event(1)).method, (await toB.event(0)).method]).toEqual([
    'notifications/resources/updated',
    'notifications/tools/list_changed',
    'notifications/tools/list_changed',
  ])
})

test('an oversized answer fails its own call, and a crash every call, after which all carry on', async () => {
  const [a, b] = await twoKeys()
  const held = b.call('hold', { name: 'b' }, { _meta: { progressToken: 't' } })
  await held.event()
  expect((await a.call('big', { bytes: 5 << 20 })).failure.message).toContain('size cap')
  for (const { failure } of [await a.call('crash'), await held]) {
    expect(failure.message).toContain('exited with code 3')
    expect(failure.message).not.toContain('private words')
  }
  expect(await pidOf(a)).toBe(await pidOf(b))
})

test('the process stops when nobody has used it for a while', async () => {
  await allGone([await pidOf(new Caller(sharedServer()({}, { idleMs: 30 })))])
})

test('a process that only borrowed the server lets the calls of another finish before it stops it', async () => {
  const open = sharedServer()
  const [brief, caller] = [open(), new Caller(open())]
  await pidOf(new Caller(brief, 'probe'))
  const held = caller.call('hold', { name: 'done' }, { _meta: { progressToken: 't' } })
  await held.event()
  const closed = brief.close(true)
  await sleep(100)
  caller.call('release', {}, { id: 2 })
  expect(answerOf(await held)).toBe('done')
  await closed
})

test('of several that find the socket of a killed process, one starts the server', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'sablegw-shared-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  mkdirSync(join(folder, 'shared'))
  const listenAndDie = 'net.createServer().listen("shared/mcp_1", () => process.kill(process.pid, "SIGKILL"))'
  spawnSync(process.execPath, ['-e', listenAndDie], { cwd: folder })
  const callers = [1, 2, 3].map(() => new Caller(openStdio({ home: locateHome(folder), target: { shared: true } })))
  expect(new Set(await Promise.all(callers.map(pidOf))).size).toBe(1)
})
