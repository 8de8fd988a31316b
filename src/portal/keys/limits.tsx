/** How the limits of a key, a mandate or a person are shown. */
import type { VNode } from 'preact'
import type { KeyView } from '../../admin/keys/view.ts'
import type { BudgetView, LimitsView } from '../../admin/rules/limits.ts'
import type { Status } from '../../policy/liveness.ts'
import { formatUsd } from '../../policy/money.ts'
import { count, longTime, PERIOD_WORDS, words } from '../format.ts'
import { Meter } from '../ui/meter.tsx'
import { Badge, type Fact } from '../ui/text.tsx'

type OfAKey = Partial<Pick<KeyView, 'blocked' | 'status_reason' | 'effective'>>

export interface Limited extends LimitsView, OfAKey {
  id: string
  name: string
  status: Status
}

const NEAR_THE_END = 0.8

const shareSpent = ({ budget_micro_usd: budget, spent_micro_usd: spent }: BudgetView): number =>
  budget === 0 ? 1 : spent / budget

export function Standing({ of }: { of: Limited }): VNode {
  if (of.status !== 'active') return <Badge tone="plain">{words(of.status)}</Badge>
  if (of.blocked && of.blocked.by.id !== of.id) return <Badge tone="bad">Blocked</Badge>
  if (of.breaker_open) return <Badge tone="bad">Breaker open</Badge>
  return of.remaining_micro_usd === 0 ? <Badge tone="bad">Budget spent</Badge> : <Badge tone="good">Active</Badge>
}

export function BudgetMeter({ of }: { of: BudgetView }): VNode {
  const share = shareSpent(of)
  return <Meter share={share} tone={share >= 1 ? 'bad' : share >= NEAR_THE_END ? 'warn' : 'plain'} />
}

/** Each budget, with what has been spent of it. */
export const Budgets = ({ of }: { of: LimitsView & OfAKey }): VNode => (
  <div class="budget">
    {of.budgets.length === 0 && (
      <span>
        {formatUsd(of.total_spent_micro_usd)}{' '}
        <span class="muted">
          with no budget{typeof of.effective?.remaining_micro_usd === 'number' && ' of its own'}
        </span>
      </span>
    )}
    {of.budgets.map((budget) => (
      <div key={budget.period} class="budget">
        <span>
          {formatUsd(budget.spent_micro_usd)}{' '}
          <span class="muted">
            of {formatUsd(budget.budget_micro_usd)} {PERIOD_WORDS[budget.period]}
          </span>
        </span>
        <BudgetMeter of={budget} />
      </div>
    ))}
  </div>
)

export function spendFacts(of: LimitsView & OfAKey): Fact[] {
  const left = of.effective?.remaining_micro_usd ?? null
  const showsTotal = of.budgets.length > 0 && of.budgets.every(({ period }) => period !== 'total')
  return [
    ['Spent', <Budgets key="budgets" of={of} />],
    ['Spent in all', showsTotal && formatUsd(of.total_spent_micro_usd)],
    ['May still spend', left !== null && left !== of.remaining_micro_usd && `${formatUsd(left)}, by a budget above it`],
    ['Rate limit', of.rate_per_minute === null ? 'None' : `${count(of.rate_per_minute)} a minute`],
  ]
}

export function limitFacts(of: Limited): Fact[] {
  const breaker = of.breaker_micro_usd_per_minute
  const expiry = of.effective?.expires_at ?? of.expires_at
  return [
    ...spendFacts(of),
    ['Circuit breaker', breaker === null ? 'None' : `Opens past ${formatUsd(breaker)} a minute`],
    ['Expires', expiry === null ? 'Never' : longTime(expiry)],
  ]
}
