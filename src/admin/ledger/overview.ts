import { setImmediate as nextTurn } from 'node:timers/promises'
import { budgetStates, type Meter } from '../../policy/spending.ts'
import type { Key } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { noInput } from '../fields.ts'
import { keyViews } from '../keys/view.ts'
import { listMandates } from '../mandates/operations.ts'
import { operation } from '../operation.ts'
import { AUDITORS } from '../roles.ts'
import type { BudgetView } from '../rules/limits.ts'
import { runningGateways } from '../status.ts'

const SHOWN = 5
/** Calls are served between batches. */
const BATCH = 500

export interface NearBudget extends BudgetView {
  type: 'key' | 'mandate'
  id: string
  name: string
}

const share = (spent: number, budget: number): number => (budget === 0 ? 1 : spent / budget)

/** The keys that may still work, those that have used most of a budget first. */
async function keysBySpend(store: Store): Promise<Key[]> {
  const now = Date.now()
  const ranked: [share: number, key: Key][] = []
  for (let after: string | undefined; ; await nextTurn()) {
    const keys = await store.keys.page({ all: false, limit: BATCH, after })
    const meters = await store.meters.readMany(keys.map(({ id }) => id))
    for (const [index, key] of keys.entries()) {
      const shares = budgetStates(key.limits, meters[index] as Meter, now).map(({ spent, budget }) =>
        share(spent, budget),
      )
      if (key.ended_at === null) ranked.push([Math.max(-1, ...shares), key])
    }
    if (keys.length < BATCH) return ranked.sort(([a], [b]) => b - a).map(([, key]) => key)
    after = keys.at(-1)?.id
  }
}

/** A whole view costs too much to make for each of thousands of keys. */
async function firstActive(store: Store, keys: Key[]): ReturnType<typeof keyViews> {
  const active: Awaited<ReturnType<typeof keyViews>> = []
  for (let start = 0; start < keys.length && active.length < SHOWN; start += 10 * SHOWN) {
    active.push(
      ...(await keyViews(store, keys.slice(start, start + 10 * SHOWN))).filter(({ status }) => status === 'active'),
    )
  }
  return active
}

export const showOverview = operation({
  summary: 'Say which budgets are nearest their end, which nodes serve, and whether any request has come yet',
  roles: AUDITORS,
  input: noInput,
  async run(admin) {
    const { store } = admin
    const holders = {
      key: await firstActive(store, await keysBySpend(store)),
      mandate: (await listMandates(admin, {})).data.filter(({ status }) => status === 'active'),
    }
    const budgets = (['key', 'mandate'] as const)
      .flatMap((type) =>
        holders[type].flatMap(({ id, name, budgets }) =>
          budgets.map((budget): NearBudget => ({ type, id, name, ...budget })),
        ),
      )
      .sort((a, b) => share(b.spent_micro_usd, b.budget_micro_usd) - share(a.spent_micro_usd, a.budget_micro_usd))
    return {
      has_active_key: holders.key.length > 0,
      has_requests: (await store.usage.report('server_id', {}, { limit: 1 })).groups > 0,
      budgets: budgets.slice(0, SHOWN),
      // On SQLite there is only ever the one node that is answering.
      nodes: store.home.databaseUrl ? await runningGateways(store) : [],
    }
  },
})
