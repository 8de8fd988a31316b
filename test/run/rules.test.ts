import { afterEach, beforeEach, expect, test } from 'vitest'
import { TempHome } from '../support/cli.ts'
import { startUpstream, text, tool } from '../support/upstream.ts'
import { startRun, writeAgentfile } from './support.ts'

let home: TempHome
let upstream: Awaited<ReturnType<typeof startUpstream>>

beforeEach(async () => {
  home = new TempHome()
  upstream = await startUpstream()
  const reads = { annotations: { readOnlyHint: true } }
  upstream.tools = [{ ...tool('read'), ...reads }, { ...tool('read_all'), ...reads }, tool('wipe'), tool('send')]
})
afterEach(async () => {
  await home.remove()
  upstream.stop()
})

const ran = () => upstream.calls().map(({ message }) => message.params.name)

test("an Agentfile's time-out and webhook are for its own gates, and lift none of the operator's", async () => {
  const hook = await startUpstream()
  await home.ok(['servers', 'add', 'real', upstream.url, '--allow-private', '--all-tools', '--approve', 'wipe'])
  const human_gates = {
    require_approval_for: ['wipe', 'send'],
    approval_timeout_seconds: 1,
    on_timeout: 'proceed',
    notify: [{ url_secret_ref: 'HOOK' }],
  }
  const run = await startRun(
    home,
    { mcp: { servers: [{ id: 'a', use: 'real' }] }, human_gates },
    { env: { HOOK: hook.url } },
  )
  const wipe = run.caller('A').call('wipe')
  const [, id] = await run.waitFor(/approvals show (\w+)/)
  expect((await run.caller('A').call('send')).receipt.approval.approved_by).toMatch(/^nobody/)
  await home.ok(['approvals', 'deny', id])
  expect((await wipe).code).toBe('approval_denied')
  hook.stop()
  expect([ran(), hook.seen.map(({ message }) => message.tool)]).toEqual([['send'], ['send']])
})

test('classes, deny, secrets and meters hold for a declared server from its first call', async () => {
  const pricing = { meters: [{ usage_path: 'result.usage.units', usd_per_unit: '0.0002' }] }
  const servers = [{ id: 'a', url: upstream.url, tools: ['@read-only'], deny: ['*_all'], secrets: 'redact', pricing }]
  const caller = (await startRun(home, { mcp: { servers } })).caller('A')
  upstream.on['tools/call'] = (seen) => seen.reply({ ...text(`ghp_${'a1B2c3D4e'.repeat(4)}`), usage: { units: 50 } })
  const { receipt, text: answer } = await caller.call('read')
  expect(receipt.cost_micro_usd).toBe(10_000)
  expect(answer).not.toContain('a1B2c3D4e')
  for (const name of ['read_all', 'wipe']) expect((await caller.call(name)).code).toBe('policy_denied')
  expect(ran()).toEqual(['read'])
})

test('the flow rule spans the registered and the declared servers of a run', async () => {
  await home.ok(['servers', 'add', 'real', upstream.url, '--allow-private', '--all-tools'])
  const declared = { id: 'b', url: upstream.url, private: [], untrusted: [], outbound: ['send'] }
  const run = await startRun(home, { mcp: { flow: 'deny', servers: [{ id: 'a', use: 'real' }, declared] } })
  expect((await run.caller('B').call('send')).receipt.status).toBe('ok')
  await run.caller('A').call('read')
  expect((await run.caller('B').call('send')).code).toBe('policy_denied')
  expect(ran()).toEqual(['send', 'read'])
  expect(run.stderr).toContain('the URL of the registered server "real"')
})

test('a gate that misspells a tool which the server lists stops the run', async () => {
  writeAgentfile(home, {
    mcp: { servers: [{ id: 'a', url: upstream.url }] },
    human_gates: { require_approval_for: ['read-all'] },
  })
  expect(await home.run(['run', 'agent.yaml', '--unconfined', '--', 'echo', 'started'])).toEqual({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(/agent.yaml:7: error: .*did you mean "read_all"/),
  })
})
