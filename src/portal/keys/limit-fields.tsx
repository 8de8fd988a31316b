/** How the limits of a key, a mandate or a person are edited. */
import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { LimitsView } from '../../admin/rules/limits.ts'
import { DAY_MS, PERIODS, type Period } from '../../policy/periods.ts'
import { gatewayNow } from '../api.ts'
import { counted, longTime, PERIOD_WORDS } from '../format.ts'
import { type Option, SelectField, TextField, textOf, UsdField, usdOf } from '../ui/fields.tsx'
import type { Input } from '../ui/form.tsx'

interface Row {
  period: Period
  budget_micro_usd?: number
}

/** A row for each budget. One that is left empty is removed. */
export function BudgetFields({ of }: { of?: LimitsView }): VNode {
  const [rows, setRows] = useState<Row[]>(of?.budgets.length ? of.budgets : [{ period: 'day' }])
  const free = PERIODS.findLast((period) => rows.every((row) => row.period !== period))
  return (
    <div class="stack tight">
      {rows.map(({ period, budget_micro_usd }, row) => (
        <div key={row} class="pair">
          <UsdField
            label={row ? `Budget ${row + 1}` : 'Budget'}
            name={`budget_${row}`}
            placeholder="No limit"
            microUsd={budget_micro_usd}
          />
          <SelectField
            label={row ? `Period ${row + 1}` : 'Period (UTC)'}
            name={`period_${row}`}
            options={Object.entries(PERIOD_WORDS)}
            chosen={period}
          />
        </div>
      ))}
      {free && (
        <button type="button" class="link add" onClick={() => setRows([...rows, { period: free }])}>
          Add a budget for another period
        </button>
      )}
    </div>
  )
}

export function readBudgets(form: FormData): Input {
  const budgets = new Map<string, object>()
  for (let row = 0; form.has(`budget_${row}`); row++) {
    const [budget_micro_usd, period] = [usdOf(form, `budget_${row}`), textOf(form, `period_${row}`)]
    if (budget_micro_usd === null) continue
    if (budgets.has(period)) throw new Error(`Invalid period_${row}: another budget has this period.`)
    budgets.set(period, { period, budget_micro_usd })
  }
  return { budgets: [...budgets.values()] }
}

export const RateField = ({ of }: { of?: LimitsView }): VNode => (
  <TextField
    label="Calls a minute"
    name="rate_per_minute"
    type="number"
    min={1}
    placeholder="No limit"
    defaultValue={String(of?.rate_per_minute ?? '')}
  />
)

export function readRate(form: FormData): Input {
  const rate = textOf(form, 'rate_per_minute')
  return { rate_per_minute: rate ? Number(rate) : null }
}

export function PaceFields({ of }: { of?: LimitsView }): VNode {
  const [now] = useState(gatewayNow)
  const inDays = (days: number): Option => [new Date(now + days * DAY_MS).toISOString(), `In ${counted(days, 'day')}`]
  const expiries: Option[] = [['', 'Never'], ...[1, 7, 30, 90].map(inDays)]
  if (of?.expires_at) expiries.push([of.expires_at, longTime(of.expires_at)])
  return (
    <>
      <div class="pair">
        <RateField of={of} />
        <SelectField label="Expires" name="expires_at" options={expiries} chosen={of?.expires_at} />
      </div>
      <UsdField
        label="Circuit breaker"
        name="breaker_micro_usd_per_minute"
        placeholder="None"
        hint="Spending more than this in one minute stops all calls until an admin resets it."
        microUsd={of?.breaker_micro_usd_per_minute}
      />
    </>
  )
}

export const readLimits = (form: FormData): Input => ({
  ...readBudgets(form),
  ...readRate(form),
  breaker_micro_usd_per_minute: usdOf(form, 'breaker_micro_usd_per_minute'),
  expires_at: textOf(form, 'expires_at') || null,
})
