import { afterEach, beforeEach, expect, test } from 'vitest'
import { TempHome } from '../support/cli.ts'
import { startUpstream } from '../support/upstream.ts'
import { eventsIn, readLog, startRun } from './support.ts'

let home: TempHome
let upstream: Awaited<ReturnType<typeof startUpstream>>

beforeEach(async () => {
  home = new TempHome()
  upstream = await startUpstream()
})
afterEach(async () => {
  await home.remove()
  upstream.stop()
})

const agentfile = (fields: object) => ({ mcp: { servers: [{ id: 'a', url: upstream.url, price_usd: 1 }] }, ...fields })

/** Makes five calls at once in a run of their own. */
async function spend(spending: object) {
  const run = await startRun(home, agentfile({ spending }))
  const answers = await Promise.all(Array.from({ length: 5 }, () => run.caller('A').call('echo')))
  for (const { code, receipt } of answers) if (!receipt) expect(code).toBe('budget_exceeded')
  return { passed: answers.filter(({ receipt }) => receipt).length, said: (await run.finish()).stderr }
}

test('a run has its own budget, and runs share those of the day and month', async () => {
  expect((await spend({ max_per_run_usd: 2, max_per_day_usd: 3 })).passed).toBe(2)
  expect((await spend({ max_per_run_usd: 2, max_per_day_usd: 3 })).passed).toBe(1)
  expect(await spend({ max_per_month_usd: 5 })).toEqual({
    passed: 2,
    said: expect.stringContaining('from $3.00 to no limit a day'),
  })
  expect(upstream.calls()).toHaveLength(5)
})

test('a mandate that was set by hand is tightened aloud, never loosened, and stays revoked', async () => {
  await home.ok(['mandates', 'create', 'agent', '--budget', '2/day'])
  expect(await spend({ max_per_day_usd: 1 })).toEqual({
    passed: 1,
    said: expect.stringContaining('by hand, goes from $2.00 to $1.00'),
  })
  expect(await spend({ max_per_day_usd: 9 })).toEqual({
    passed: 0,
    said: expect.stringContaining('stays at $1.00 a day'),
  })
  await home.ok(['mandates', 'revoke', 'agent'])
  const refused = await home.run(['run', 'agent.yaml', '--unconfined', '--', 'echo', 'started'])
  expect(refused).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining('"agent" was revoked') })
})

test('a file does not raise the budget of a run that is going', async () => {
  const first = await startRun(home, agentfile({ spending: { max_per_day_usd: 1 } }))
  expect(await spend({ max_per_day_usd: 9 })).toEqual({ passed: 1, said: expect.stringContaining('stays at $1.00') })
  expect((await first.caller('A').call('echo')).code).toBe('budget_exceeded')
})

test('a gated call waits for a person, who is told by webhook', async () => {
  const human_gates = { require_approval_for: ['secret'], notify: [{ channel: 'webhook', url_secret_ref: 'HOOK' }] }
  const hook = await startUpstream()
  const told = hook.next('undefined')
  const run = await startRun(home, agentfile({ human_gates }), { env: { HOOK: hook.url } })
  const approved = run.caller('A').call('secret')
  const notice = await told
  notice.send(200)
  await run.waitFor(new RegExp(`approvals show ${notice.message.id}`))
  expect(upstream.calls()).toEqual([])
  await home.ok(['approvals', 'approve', notice.message.id])
  expect((await approved).receipt.approval.id).toBe(notice.message.id)
  await run.finish()
  hook.stop()
  expect(eventsIn(home)).toEqual([
    'run_started',
    'gate_triggered',
    'gate_approved',
    'tool_call_start',
    'tool_call_end',
    'run_finished',
  ])
})

test('with no decision in time the call fails and the run is stopped', async () => {
  const run = await startRun(
    home,
    agentfile({ human_gates: { require_approval_for: ['secret'], approval_timeout_seconds: 1 } }),
  )
  expect((await run.caller('A').call('secret')).code).toBe('approval_denied')
  expect(await run.exited).toMatchObject({
    code: 124,
    stderr: expect.stringContaining('Nobody decided on a call to secret'),
  })
  expect(upstream.calls()).toEqual([])
  expect(eventsIn(home)).toContain('gate_timeout')
})

test('under "proceed" it runs, and its receipt says that nobody approved it', async () => {
  await home.ok(['servers', 'add', 'real', upstream.url, '--allow-private', '--all-tools'])
  const human_gates = { require_approval_for: ['secret'], approval_timeout_seconds: 1, on_timeout: 'proceed' }
  const run = await startRun(home, { mcp: { servers: [{ id: 'a', use: 'real' }] }, human_gates })
  expect((await run.caller('A').call('secret')).receipt.approval.approved_by).toMatch(/^nobody/)
  expect((await run.finish()).code).toBe(0)
})

test('a run is stopped at max_duration_seconds', async () => {
  const run = await startRun(home, { limits: { max_duration_seconds: 2 } })
  expect((await run.exited).code).toBe(124)
  expect(readLog(home).at(-1)).toMatchObject({ event: 'run_finished', details: { stopped_by: 'max_duration' } })
})
