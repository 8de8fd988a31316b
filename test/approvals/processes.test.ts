import { expect, onTestFinished, test } from 'vitest'
import { approveCall, listApprovals, showApproval } from '../../src/admin/approvals/operations.ts'
import { TempHome } from '../support/cli.ts'
import { openHome, storedBytes } from '../support/home.ts'
import { RpcCaller } from '../support/rpc.ts'
import { startUpstream } from '../support/upstream.ts'
import { until } from '../support/wait.ts'
import { openQueue } from './queue-fixture.ts'

test('another process reads and decides a call, and its arguments never reach the store', async () => {
  const { home, ask } = await openQueue()
  const admin = { store: await openHome(home.path), actor: 'other', isLocal: true }
  onTestFinished(() => admin.store.close())
  const call = ask({ args: '{"password":"hunter2"}' })
  const { id } = await until(async () => (await listApprovals(admin, {})).data[0] ?? expect.unreachable())
  expect((await showApproval(admin, { id })).arguments_json).toBe('{"password":"hunter2"}')
  expect(storedBytes(home.path)).not.toContain('hunter2')
  expect(await approveCall(admin, { id })).toMatchObject({ was_held: true })
  expect(await call).toMatchObject({ id, approved_by: 'other' })
})

test('the request of a process that died is closed by whoever settles its calls, once', async () => {
  const [home, upstream] = [new TempHome(), await startUpstream()]
  onTestFinished(() => Promise.all([home.remove(), upstream.stop()]))
  await home.json(['servers', 'add', 'demo', upstream.url, '--allow-private', '--all-tools', '--approve', 'echo'])
  const { key } = await home.json(['keys', 'create', 'agent'])
  const serving = await home.serve()
  const store = await openHome(home.path)
  onTestFinished(() => store.close())
  const decisions = async () => (await store.records.list({ filter: { kind: 'approval' } })).map((one) => one.decision)
  new RpcCaller(`${serving.url}/v1/mcp/servers/demo`, key).call('echo').catch(() => {})
  await until(async () => expect(await decisions()).toEqual(['requested']))
  await serving.stop('SIGKILL')
  await until(async () => expect(await store.presence.others()).toEqual([]))
  await store.ledger.recover()
  await store.ledger.recover()
  expect([await decisions(), upstream.calls()]).toEqual([['requested', 'withdrawn'], []])
})
