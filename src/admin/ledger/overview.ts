import { setImmediate as nextTurn } from 'node:timers/promises'
import { budgetStates, type Meter } from '../../policy/spending.ts'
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
const BATCH = 250

export interface NearBudget extends BudgetView {
  type: 'key' | 'mandate'
  id: string
  name: string
}

const share = (spent: number, budget: number): number => (budget === 0 ? 1 : spent / budget)

/**
 * The keys that may still work, those that have used most of a budget first. Only their ids are kept, since calls would
 * wait while the garbage collector moved thousands of whole keys.
 */
async function keysBySpend(store: Store): Promise<string[]> {
  const now = Date.now()
  const ranked: [share: number, id: string][] = []
  for (let after: string | undefined; ; await nextTurn()) {
    const keys = await store.keys.page({ all: false, limit: BATCH, after })
    const meters = await store.meters.readMany(keys.map(({ id }) => id))
    for (const [index, key] of keys.entries()) {
      const shares = budgetStates(key.limits, meters[index] as Meter, now).map(({ spent, budget }) =>
        share(spent, budget),
      )
      if (key.ended_at === null) ranked.push([Math.max(-1, ...shares), key.id])
    }
    if (keys.length < BATCH) return ranked.sort(([a], [b]) => b - a).map(([, id]) => id)
    after = keys.at(-1)?.id
  }
}

/** A whole view costs too much to make for each of thousands of keys. */
async function firstActive(store: Store, ids: string[]): ReturnType<typeof keyViews> {
  const active: Awaited<ReturnType<typeof keyViews>> = []
  for (let start = 0; start < ids.length && active.length < SHOWN; start += 10 * SHOWN) {
    const next = ids.slice(start, start + 10 * SHOWN)
    const found = await store.keys.byIds(next)
    const views = await keyViews(
      store,
      next.flatMap((id) => found.get(id) ?? []),
    )
    active.push(...views.filter(({ status }) => status === 'active'))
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
