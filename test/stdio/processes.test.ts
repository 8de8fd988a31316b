import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, dirname, join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { ProcessPool } from '../../src/upstream/stdio/pool.ts'
import { allGone, answerOf, Caller, isRunning, openStdio, SCRIPTED } from './support.ts'

const pidOf = async (caller) => (await caller.value('state')).pid

test('the child gets its own variables, a minimal environment and no shell', async () => {
  vi.stubEnv('SABLE_MASTER_KEY_FILE', '/somewhere')
  const target = { args: [SCRIPTED, '$HOME; *'], env: { API_TOKEN: 'abc' } }
  const { env, argv } = await new Caller(openStdio({ target })).value('state')
  vi.unstubAllEnvs()
  expect(argv).toEqual(['$HOME; *'])
  expect(env).toMatchObject({ API_TOKEN: 'abc', PATH: [process.env.PATH, dirname(process.execPath)].join(delimiter) })
  expect(Object.keys(env).filter((name) => /SABLE|VITEST/.test(name))).toEqual([])
})

test('no process is shared between keys or sessions, and a session is its key’s alone', async () => {
  const transport = openStdio()
  const callers = ['a', 'a', 'a', 'b'].map((key) => new Caller(transport, key))
  await Promise.all([callers[0].initialize(), callers[1].initialize()])
  expect(new Set(await Promise.all(callers.map(pidOf))).size).toBe(4)
  callers[3].headers = callers[0].headers
  expect(await callers[3].call('state')).toMatchObject({ status: 404, delivered: false })
})

test('after a crash the next call works, with the handshake and subscriptions told again', async () => {
  const caller = await new Caller(openStdio()).initialize()
  for (const [verb, uri] of [
    ['subscribe', 'a:1'],
    ['subscribe', 'a:2'],
    ['unsubscribe', 'a:1'],
  ]) {
    await caller.send({ id: 1, method: `resources/${verb}`, params: { uri } })
  }
  const { failure, delivered } = await caller.call('crash')
  expect([failure.code, delivered]).toEqual(['upstream_unreachable', true])
  expect(failure.message).toContain('exited with code 3')
  expect(failure.message).not.toContain('private words')
  expect((await caller.value('state')).heard.map((line) => JSON.parse(line))).toMatchObject([
    { method: 'initialize', params: { clientInfo: { name: 'test' } } },
    { method: 'notifications/initialized' },
    { method: 'resources/subscribe', params: { uri: 'a:2' } },
    { method: 'tools/call' },
  ])
})

test('a process that hangs at its start is replaced once its callers have given up', async ({ onTestFinished }) => {
  const folder = mkdtempSync(join(tmpdir(), 'sablegw-stdio-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const HANG_IF = join(folder, 'hang')
  writeFileSync(HANG_IF, '')
  const caller = new Caller(openStdio({ target: { env: { HANG_IF } } }))
  const call = caller.call('state')
  await expect.poll(() => readFileSync(HANG_IF, 'utf8')).not.toBe('')
  const stuck = Number(readFileSync(HANG_IF, 'utf8'))
  rmSync(HANG_IF)
  call.abort()
  await allGone([stuck])
  expect(await pidOf(caller)).not.toBe(stuck)
})

test.each([
  [{ command: 'no-such-program' }, 'There is no program "no-such-program"'],
  [{ cwd: '/no/such/folder' }, 'folder /no/such/folder is missing'],
  [{ command: SCRIPTED }, 'is not executable'],
  [{ args: ['-e', 'throw Error("bad " + process.env.A_KEY)'], env: { A_KEY: 'hunter2' } }, 'Error: bad [sealed]'],
])('only the operator learns why %j does not start', async (target, explanation) => {
  const failureFor = async (key) => (await new Caller(openStdio({ target }), key).call('state')).failure.message
  expect(await failureFor('probe')).toContain(explanation)
  expect(await failureFor('key')).toMatch(
    /^The command of the server "local" [\w ()]+\. The operator can see why with: sablegw servers logs local$/,
  )
})

test('idling ends a tree that ignores signals, even a child in a group of its own, and the session lives on', async () => {
  const caller = await new Caller(openStdio({ idleMs: 50 })).initialize()
  const pids = await caller.value('breed', { detached: true })
  await allGone(pids)
  expect(await pidOf(caller)).not.toBe(pids[0])
})

test('a listening client keeps its process, which goes soon after the client does', async () => {
  const transport = openStdio({ idleMs: 50, departedMs: 50 })
  const [listener, other] = await Promise.all([1, 2].map(() => new Caller(transport).initialize()))
  const stream = listener.send(undefined, 'GET')
  const pid = await pidOf(listener)
  await allGone([await pidOf(other)])
  expect(await pidOf(listener)).toBe(pid)
  stream.abort()
  await allGone([pid])
})

test.each([false, true])('a crash takes the rest of the tree with it (in a group of its own: %s)', async (detached) => {
  const caller = await new Caller(openStdio()).initialize()
  const pids = await caller.value('breed', { detached })
  await caller.call('crash')
  await allGone(pids)
})

test('20 clients come and go, some without DELETE: the bound holds, and closing leaves nothing', async () => {
  const transport = openStdio({ pool: new ProcessPool({ perKeyAndServer: 3 }) })
  const bystander = await new Caller(transport, 'other').initialize()
  const bystanderPid = await pidOf(bystander)
  const pids = []
  const callers = Array.from({ length: 20 }, () => new Caller(transport))
  for (const [index, caller] of callers.entries()) {
    pids.push(await pidOf(await caller.initialize()))
    expect(pids.filter(isRunning).length).toBeLessThanOrEqual(3)
    if (index % 3 === 2) await caller.send(undefined, 'DELETE')
  }
  expect(await pidOf(bystander)).toBe(bystanderPid)
  expect((await callers[2].call('state')).status).toBe(404)
  pids.push(bystanderPid, await pidOf(callers[0]))
  await transport.close(true)
  expect(pids.filter(isRunning)).toEqual([])
})

test('busy processes are never evicted, and delegated keys cannot take every place', async () => {
  const transport = openStdio({ pool: new ProcessPool({ perRootKey: 2, total: 3, waitMs: 100 }) })
  const busy = ['root', 'root/child'].map((key) => new Caller(transport, key))
  const calls = busy.map((caller) => caller.call('hold', { name: 'held' }))
  const { failure, delivered } = await new Caller(transport, 'root/another').call('state')
  expect([failure.message, delivered]).toEqual([expect.stringContaining('busy'), false])
  expect(await pidOf(new Caller(transport, 'other'))).toBeGreaterThan(0)
  await Promise.all(busy.map((caller) => caller.call('release')))
  expect((await Promise.all(calls)).map(answerOf)).toEqual(['held', 'held'])
})

test('closing lets a call in flight finish', async () => {
  const transport = openStdio()
  const caller = await new Caller(transport).initialize()
  const call = caller.call('ask', { method: 'elicitation/create' })
  const { id } = await call.event()
  const closed = transport.close(false)
  await caller.send({ id, result: { action: 'accept' } })
  expect(answerOf(await call).result.action).toBe('accept')
  await closed
})
