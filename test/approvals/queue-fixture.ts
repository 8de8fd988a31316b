import { onTestFinished } from 'vitest'
import { approveCall, denyCall, listApprovals } from '../../src/admin/approvals/operations.ts'
import { ApprovalQueue } from '../../src/gateway/approvals/queue.ts'
import { Refusal } from '../../src/policy/refusal.ts'
import { fingerprintArguments } from '../../src/receipts/fingerprint.ts'
import { nodeCrypto } from '../../src/receipts/node-crypto.ts'
import { readJson } from '../../src/wire/json.ts'
import { TempHome } from '../support/cli.ts'
import { openHome } from '../support/home.ts'
import { until } from '../support/wait.ts'

export const CANCELLED = new Refusal('cancelled', 'The caller cancelled.')

const GATE = { name: 'require_approval_for', isAgentfiles: false }
export const AGENTFILE_GATE = { ...GATE, isAgentfiles: true }

/** A queue in this process, on a fresh home that the built program can use too. */
export async function openQueue({ options = {}, times = {} } = {}) {
  const home = new TempHome()
  const store = await openHome(home.path)
  const queue = new ApprovalQueue(store, options)
  const admin = { store, actor: 'cli:tester', isLocal: true }
  onTestFinished(async () => {
    await queue.close()
    await store.close()
    await home.remove()
  })

  let current = await queue.times()
  const setTimes = (changes) => {
    current = { ...current, ...changes }
    return store.change(({ store }) => store.settings.set('approval_times', current))
  }
  await setTimes(times)

  function ask({
    args = '{"path":"/tmp/a"}',
    tool = 'delete',
    key = {},
    server = {},
    runId = null,
    gates = [GATE],
  } = {}) {
    const controller = new AbortController()
    const node = readJson(Buffer.from(args))
    const outcome = queue.ask({
      agent: { key: { id: 'key_1', name: 'agent', root_id: 'key_1', ...key }, lineage: [] },
      gates,
      times: current,
      server: { id: 'mcp_1', name: 'files', ...server },
      tool,
      args: node,
      argsFp: fingerprintArguments(nodeCrypto, tool, node).fp,
      runId,
      reason: 'The server asks for approval.',
      signal: controller.signal,
    })
    return Object.assign(outcome, { cancel: (reason = CANCELLED) => controller.abort(reason) })
  }

  const records = () => store.records.list({ filter: { kind: 'approval' } })
  return {
    home,
    store,
    queue,
    admin,
    ask,
    setTimes,
    records,
    decisions: async () => (await records()).map(({ decision }) => decision),
    approve: (id) => approveCall(admin, { id }),
    deny: (id) => denyCall(admin, { id }),
    /** What is listed, once that is this many calls. */
    waiting: (count = 1) =>
      until(async () => {
        const { data } = await listApprovals(admin, {})
        if (data.length !== count) throw new Error(`${data.length} calls wait, not ${count}`)
        return data
      }),
  }
}
