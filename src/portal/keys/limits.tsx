/** What keys and mandates have in common. */
import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { LimitsView, Status } from '../../admin/rules/limits.ts'
import { DAY_MS, type Period } from '../../policy/periods.ts'
import { count, counted, longTime, PERIOD_WORDS, usd, words } from '../format.ts'
import { type Option, SelectField, TextField, textOf, UsdField, usdOf } from '../ui/fields.tsx'
import { Meter } from '../ui/meter.tsx'
import { Badge, type Fact } from '../ui/text.tsx'

export interface Limited extends LimitsView {
  id: string
  name: string
  status: Status
  parent_id?: string | null
  mandate_id?: string | null
}

const NEAR_THE_END = 0.8

export function shareSpent({ budget_micro_usd: budget, spent_micro_usd: spent }: LimitsView): number {
  if (budget === null) return 0
  return budget === 0 ? 1 : spent / budget
}

export function Standing({ of }: { of: Limited }): VNode {
  if (of.status !== 'active') return <Badge tone="plain">{words(of.status)}</Badge>
  if (of.breaker_open) return <Badge tone="bad">Breaker open</Badge>
  return shareSpent(of) >= 1 ? <Badge tone="bad">Budget spent</Badge> : <Badge tone="good">Active</Badge>
}

export function BudgetMeter({ of }: { of: LimitsView }): VNode {
  const share = shareSpent(of)
  return <Meter share={share} tone={share >= 1 ? 'bad' : share >= NEAR_THE_END ? 'warn' : 'plain'} />
}

export function Budget({ of }: { of: Limited }): VNode {
  const { budget_micro_usd: budget, budget_period: period } = of
  const unbounded = (of.parent_id ?? of.mandate_id) ? 'with no budget of its own' : 'with no budget'
  return (
    <div class="budget">
      <span>
        {usd(of.spent_micro_usd)}{' '}
        <span class="muted">{budget === null ? unbounded : `of ${usd(budget)} ${PERIOD_WORDS[period as Period]}`}</span>
      </span>
      {budget !== null && <BudgetMeter of={of} />}
    </div>
  )
}

export function limitFacts(of: Limited): Fact[] {
  const { rate_per_minute: rate, breaker_micro_usd_per_minute: breaker, expires_at } = of
  return [
    ['Spent', <Budget key="budget" of={of} />],
    ['Spent in all', (of.budget_period ?? 'total') !== 'total' && usd(of.total_spent_micro_usd)],
    ['Rate limit', rate === null ? 'None' : `${count(rate)} a minute`],
    ['Circuit breaker', breaker === null ? 'None' : `Opens past ${usd(breaker)} a minute`],
    ['Expires', expires_at === null ? 'Never' : longTime(expires_at)],
  ]
}

export const BudgetFields = ({ of }: { of?: LimitsView }): VNode => (
  <div class="pair">
    <UsdField label="Budget" name="budget_micro_usd" placeholder="No limit" microUsd={of?.budget_micro_usd} />
    <SelectField
      label="Period (UTC)"
      name="budget_period"
      options={Object.entries(PERIOD_WORDS)}
      chosen={of?.budget_period ?? 'day'}
    />
  </div>
)

export function PaceFields({ of }: { of?: LimitsView }): VNode {
  const [now] = useState(Date.now)
  const expiries: Option[] = [
    ['', 'Never'],
    ...[1, 7, 30, 90].map(
      (days): Option => [new Date(now + days * DAY_MS).toISOString(), `In ${counted(days, 'day')}`],
    ),
  ]
  if (of?.expires_at) expiries.push([of.expires_at, longTime(of.expires_at)])
  return (
    <>
      <div class="pair">
        <TextField
          label="Calls a minute"
          name="rate_per_minute"
          type="number"
          min={1}
          placeholder="No limit"
          defaultValue={String(of?.rate_per_minute ?? '')}
        />
        <SelectField label="Expires" name="expires_at" options={expiries} chosen={of?.expires_at} />
      </div>
      <UsdField
        label="Circuit breaker"
        name="breaker_micro_usd_per_minute"
        placeholder="None"
        hint="Spending more than this in one minute stops all calls until you reset it."
        microUsd={of?.breaker_micro_usd_per_minute}
      />
    </>
  )
}

export function readLimits(form: FormData): Record<string, unknown> {
  const budget_micro_usd = usdOf(form, 'budget_micro_usd')
  const rate = textOf(form, 'rate_per_minute')
  return {
    budget_micro_usd,
    budget_period: budget_micro_usd === null ? undefined : textOf(form, 'budget_period'),
    rate_per_minute: rate ? Number(rate) : null,
    breaker_micro_usd_per_minute: usdOf(form, 'breaker_micro_usd_per_minute'),
    expires_at: textOf(form, 'expires_at') || null,
  }
}
