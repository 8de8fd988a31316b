import { describe, expect, test } from 'vitest'
import { resetKey } from '../../src/admin/keys/operations.ts'
import { setKillSwitch } from '../../src/admin/kill-switch.ts'
import { nodeCrypto } from '../../src/receipts/node-crypto.ts'
import { canonicalText } from '../../src/wire/canonical.ts'
import { MODERN_META, modern } from '../gateway/fixture.ts'
import { text, tool } from '../support/upstream.ts'
import { offering, requestsOf, startSite } from './site.ts'

const fingerprint = (value: object) => nodeCrypto.sha256(canonicalText(value))

/** Like a server that sees one credential, it shows every task to whoever asks. */
function runningTasks(mock) {
  const tasks = []
  offering(
    { tasks: { list: {}, requests: { tools: { call: {} } } } },
    { 'tasks/result': text('report'), 'tasks/list': { tasks } },
  )(mock)
  mock.tools = [{ ...tool('research'), execution: { taskSupport: 'required' } }]
  mock.on['tools/call'] = (seen) => {
    if (!seen.message.params.task) return seen.reply({ ...text('It runs only as a task'), isError: true })
    tasks.push({ taskId: `task-${tasks.length}`, status: 'working', ttl: 60_000 })
    seen.reply({ task: tasks.at(-1) })
  }
}

describe.each([
  ['a proxy URL', 'research', (site, secret) => site.callerWith(secret, 'lab')],
  ['the one URL', 'lab__research', (site, secret) => site.callerOf(secret)],
])('on %s', (_url, name, callerOf) => {
  const create = async (caller) => {
    const { json, receipt } = await caller.request('tools/call', { name, task: {} })
    return { taskId: json.result.task.taskId, receipt }
  }

  test('creating a task is the billed call, and its result is on record once, after a restart too', async () => {
    const site = await startSite()
    await site.addMock('lab', [], {}, runningTasks)
    const { taskId, receipt } = await create(callerOf(site, site.key))
    await site.restart()
    const caller = callerOf(site, site.key)
    await caller.request('tasks/get', { taskId })
    for (const _ of 'ab') expect((await caller.request('tasks/result', { taskId })).json.result).toEqual(text('report'))
    expect(await site.spent()).toBe(100)
    expect(await site.records('mcp_read')).toMatchObject([
      {
        method: 'tasks/result',
        tool: 'research',
        call_request_id: receipt.request_id,
        result_fp: fingerprint(text('report')),
      },
    ])
  })

  test('only its key can see or cancel a task, and during a pause only cancel it', async () => {
    const site = await startSite()
    const mock = await site.addMock('lab', [], {}, runningTasks)
    const [owner, other] = [callerOf(site, site.key), callerOf(site, (await site.newKey()).secret)]
    const [{ taskId }, others] = [await create(owner), await create(other)]
    expect((await other.request('tasks/list')).json.result.tasks).toMatchObject([{ taskId: others.taskId }])
    for (const method of ['tasks/get', 'tasks/result', 'tasks/cancel']) {
      expect((await other.request(method, { taskId })).json.error.code).toBe(-32602)
      expect(requestsOf(mock, method)).toEqual([])
    }
    await site.run(setKillSwitch, { paused: true })
    expect((await owner.request('tasks/result', { taskId })).code).toBe('paused')
    await owner.request('tasks/cancel', { taskId })
    expect(requestsOf(mock, 'tasks/cancel')).toMatchObject([{ message: { params: { taskId: 'task-0' } } }])
  })

  test('a task of 2026-07-28 has its result recorded when tasks/get brings it', async () => {
    const site = await startSite()
    await site.addMock('lab', ['research'], {}, (mock) => {
      mock.on.initialize = (seen) => seen.send(400)
      mock.on['tools/call'] = (seen) => seen.reply({ resultType: 'task', taskId: 't', status: 'working', ttlMs: null })
      mock.on['tasks/get'] = (seen) =>
        seen.reply({ resultType: 'complete', taskId: 't', status: 'completed', result: text('report') })
    })
    const caller = callerOf(site, site.key)
    const _meta = {
      ...MODERN_META,
      'io.modelcontextprotocol/clientCapabilities': { extensions: { 'io.modelcontextprotocol/tasks': {} } },
    }
    const { taskId } = (await caller.send(...modern('tools/call', { name, _meta }))).json.result
    const { json } = await caller.send(...modern('tasks/get', { taskId, _meta }, { headers: { 'mcp-name': taskId } }))
    expect(json.result).toMatchObject({ taskId, result: text('report') })
    expect(await site.records('mcp_read')).toMatchObject([{ status: 'ok', result_fp: fingerprint(text('report')) }])
  })
})

test('on the one URL a tool that needs a task works for a client that asks for none', async () => {
  const { caller, addMock, spent } = await startSite()
  await addMock('lab', [], {}, runningTasks)
  const answers = [
    await caller.call('lab__research'),
    await caller.send(...modern('tools/call', { name: 'lab__research' })),
  ]
  expect(answers.map(({ json }) => json.result)).toMatchObject([text('report'), text('report')])
  expect(await spent()).toBe(200)
})

test('on a proxy URL no notice brings a result, or news of a task that is not its own', async () => {
  const site = await startSite()
  const mock = await site.addMock('lab', [], {}, runningTasks)
  const caller = site.callerWith(site.key, 'lab')
  await caller.request('tools/call', { name: 'research', task: {} })
  const notice = (method: string, taskId: string) => ({ method: `notifications/${method}`, params: { taskId } })
  mock.on.GET = (seen) =>
    seen
      .event(notice('tasks', 'task-0'))
      .event(notice('tasks/status', 'other'))
      .event(notice('tasks/status', 'task-0'))
      .response.end()
  expect((await caller.send(undefined, { method: 'GET' })).messages).toMatchObject([notice('tasks/status', 'task-0')])
})

test("a task's result counts for the flow rule when it arrives, after a reset too", async () => {
  const { caller, addMock, run, agent } = await startSite({ flow: 'deny' })
  await addMock('lab', [], {}, runningTasks)
  const create = () => caller.request('tools/call', { name: 'lab__research', task: {} })
  const { taskId } = (await create()).json.result.task
  await run(resetKey, { id: agent.id })
  await caller.request('tasks/result', { taskId })
  expect((await create()).code).toBe('policy_denied')
})
