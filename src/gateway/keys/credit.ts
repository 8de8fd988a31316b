import { type Period, periodEnd } from '../../policy/periods.ts'
import { type Meter, spentIn, tightestBudget } from '../../policy/spending.ts'
import type { Store } from '../../store/store.ts'
import type { Agent } from './agent.ts'

export interface Credit {
  key_id: string
  /** The least that is left to the key, any ancestor, the mandate or the owner. Null if none of them has a budget. */
  remaining_micro_usd: number | null
  /** The period of that budget, and when it starts afresh. */
  budget_period: Period | null
  renews_at: string | null
  /** By this key and the keys under it. */
  total_spent_micro_usd: number
}

export async function creditOf(store: Store, { key, accounts }: Agent): Promise<Credit> {
  const meters = await store.meters.readMany(accounts.map(({ id }) => id))
  const now = Date.now()
  const [tightest] = accounts
    .flatMap(({ limits }, index) => tightestBudget(limits, meters[index] as Meter, now) ?? [])
    .sort((one, other) => one.remaining - other.remaining)
  const period = tightest?.period ?? null
  return {
    key_id: key.id,
    remaining_micro_usd: tightest?.remaining ?? null,
    budget_period: period,
    renews_at: period === null || period === 'total' ? null : new Date(periodEnd(period, now)).toISOString(),
    total_spent_micro_usd: spentIn(meters[0] as Meter, 'total', now),
  }
}
