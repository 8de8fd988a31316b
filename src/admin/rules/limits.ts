import { z } from 'zod'
import { PERIODS, type Period } from '../../policy/periods.ts'
import { type Limits, spentIn, tightestBudget } from '../../policy/spending.ts'
import { Problem } from '../../problem.ts'
import type { Key, Mandate } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { given } from '../change.ts'
import { futureTime, microUsd, orDefault } from '../fields.ts'

/** What bounds a key or a mandate. Null lifts a bound. */
export const LIMIT_FIELDS = {
  budget_micro_usd: microUsd.nullish(),
  budget_period: orDefault(z.enum(PERIODS), (): Period => 'total').describe(
    'In UTC. A new budget is a total unless this says otherwise',
  ),
  rate_per_minute: z.int().min(1).nullish(),
  breaker_micro_usd_per_minute: microUsd.nullish(),
  expires_at: futureTime.nullish(),
}

type LimitInput = z.output<z.ZodObject<typeof LIMIT_FIELDS>>
type Bounded = Pick<Key | Mandate, 'limits' | 'expires_at'>

function withBudget(current: Limits['budgets'], input: LimitInput): Limits['budgets'] {
  if (input.budget_micro_usd === undefined && input.budget_period === undefined) return current
  const [oldPeriod, oldAmount] = Object.entries(current)[0] ?? ['total', undefined]
  const { budget_micro_usd: amount = oldAmount, budget_period: period = oldPeriod } = input
  if (amount === undefined) throw new Problem('invalid_input', 'Invalid budget_period: give budget_micro_usd too.')
  return amount === null ? {} : { [period]: amount }
}

export function withLimits({ limits, expires_at }: Bounded, input: LimitInput): Bounded {
  const { rate_per_minute, breaker_micro_usd_per_minute } = input
  return {
    limits: {
      ...limits,
      ...given({ rate_per_minute, breaker_micro_usd_per_minute }),
      budgets: withBudget(limits.budgets, input),
    },
    expires_at: input.expires_at === undefined ? expires_at : input.expires_at,
  }
}

export interface LimitsView {
  budget_micro_usd: number | null
  budget_period: Period | null
  /** In the budget's period, or in all if there is no budget. */
  spent_micro_usd: number
  remaining_micro_usd: number | null
  total_spent_micro_usd: number
  rate_per_minute: number | null
  breaker_micro_usd_per_minute: number | null
  breaker_open: boolean
  expires_at: string | null
}

export function limitsView(store: Store, { id, limits, expires_at }: Key | Mandate): LimitsView {
  const now = Date.now()
  const meter = store.meters.read(id)
  const budget = tightestBudget(limits, meter, now)
  const total = spentIn(meter, 'total', now)
  return {
    budget_micro_usd: budget?.budget ?? null,
    budget_period: budget?.period ?? null,
    spent_micro_usd: budget?.spent ?? total,
    remaining_micro_usd: budget?.remaining ?? null,
    total_spent_micro_usd: total,
    rate_per_minute: limits.rate_per_minute,
    breaker_micro_usd_per_minute: limits.breaker_micro_usd_per_minute,
    breaker_open: meter.breakerOpen,
    expires_at,
  }
}

export type Status = 'active' | 'expired' | 'revoked'

/** The status of something that lives only as long as all of these do. */
export function statusOf(line: (Key | Mandate)[]): Status {
  if (line.some(({ ended_at }) => ended_at !== null)) return 'revoked'
  const now = new Date().toISOString()
  return line.some(({ expires_at }) => expires_at !== null && expires_at <= now) ? 'expired' : 'active'
}
