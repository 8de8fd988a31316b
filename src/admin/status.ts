import type { Store } from '../store/store.ts'
import { VERSION } from '../version.ts'
import { listApprovals } from './approvals/operations.ts'
import { noInput } from './fields.ts'
import { listKeys } from './keys/operations.ts'
import { listReceipts } from './ledger/receipts.ts'
import { usage } from './ledger/usage.ts'
import { operation } from './operation.ts'
import { listServers } from './servers/show.ts'

const LAST_REFUSALS = 3

/** The `serve` processes of this store, on any node. */
export const runningGateways = async (store: Store): ReturnType<Store['presence']['list']> =>
  (await store.presence.list()).filter(({ command }) => command === 'serve')

export const showStatus = operation({
  summary: 'Say whether the gateway runs, and how its servers, keys and last day stand',
  input: noInput,
  async run(admin) {
    const { store } = admin
    const [gateways, servers, keys, approvals, lastDay, refusals] = await Promise.all([
      runningGateways(store),
      listServers(admin, {}),
      listKeys(admin, {}),
      listApprovals(admin, {}),
      usage(admin, { by: 'server', since: '24h' }),
      listReceipts(admin, { kind: 'mcp_refusal', since: '24h', limit: LAST_REFUSALS }),
    ])
    const active = keys.data.filter(({ status }) => status === 'active')
    return {
      running: gateways.length > 0,
      version: VERSION,
      url: await store.settings.get('public_url'),
      gateways,
      paused: await store.settings.get('paused'),
      not_recording: (await store.whyNotRecording()) ?? null,
      servers: servers.data,
      keys: {
        active: active.length,
        out_of_budget: active.flatMap((key) => (key.remaining_micro_usd === 0 ? key.name : [])),
        breaker_open: active.flatMap((key) => (key.breaker_open ? key.name : [])),
      },
      approvals_waiting: approvals.data.length,
      last_day: lastDay.total,
      last_refusals: refusals.data.flatMap((record) =>
        record.kind === 'mcp_refusal' ? { ...record, key_name: refusals.names[record.key_id ?? ''] ?? null } : [],
      ),
    }
  },
})
