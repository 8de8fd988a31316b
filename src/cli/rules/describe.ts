/** How rules and limits read in a terminal. */

import type { KeyView } from '../../admin/keys/view.ts'
import type { LimitsView } from '../../admin/rules/limits.ts'
import { formatUsd } from '../../policy/money.ts'
import type { Period } from '../../policy/periods.ts'
import type { ArgumentRule, Rules } from '../../policy/rules.ts'
import { printable } from '../../wire/printable.ts'
import { note, table } from '../terminal/output.ts'

/** A label and its value. One with no value is left out. */
export type Fact = [label: string, value: string | null | undefined | false]

export const facts = (rows: Fact[]): string => table(rows.flatMap(([label, value]) => (value ? [[label, value]] : [])))

/** A table, or a hint on standard error when it has no rows. */
export function listing(heading: string[], rows: string[][], hint: string): string {
  if (rows.length === 0) note(hint)
  return rows.length === 0 ? '' : table([heading, ...rows])
}

/** Prints a result's warnings, and passes it on. */
export function warned<Result extends { warnings: string[] }>(result: Result): Result {
  warn(result.warnings)
  return result
}

export function warn(warnings: string[]): void {
  for (const warning of warnings) note(printable(`Warning: ${warning}`))
}

export const allowlist = (names: string[] | null): string => (names === null ? 'all' : names.join(', ') || 'none')

/** Short enough for a column. */
export function briefAllowlist(names: string[] | null): string {
  const whole = allowlist(names)
  return names && names.length > 1 && whole.length > 40 ? `${names[0]} and ${names.length - 1} more` : whole
}

function argumentRule({ tool, schema, otherwise }: ArgumentRule): string {
  const brief = (_: string, part: { errorMessage?: unknown } | null): unknown =>
    typeof part?.errorMessage === 'string' ? part.errorMessage : part
  return `${tool}: ${JSON.stringify(schema, brief)}, else ${otherwise}`
}

export function ruleFacts(rules: Rules): Fact[] {
  const unlisted = rules.allowed_tools === null ? null : []
  return [
    ['tools', allowlist(rules.allowed_tools)],
    ['denied', rules.denied_tools?.join(', ')],
    ['prompts', allowlist(rules.allowed_prompts ?? unlisted)],
    ['resources', allowlist(rules.allowed_resources ?? unlisted)],
    ['approval for', rules.require_approval_for.join(', ')],
    ...rules.argument_rules.map((rule): Fact => ['argument rule', argumentRule(rule)]),
    ['paths under', rules.paths_under?.join(' or ')],
    ['secrets', rules.secrets],
    ['flow', rules.flow],
  ]
}

const perPeriod = (microUsd: number, period: Period): string =>
  formatUsd(microUsd) + (period === 'total' ? '' : `/${period}`)

export const budget = ({ budgets }: LimitsView): string =>
  budgets.map(({ budget_micro_usd, period }) => perPeriod(budget_micro_usd, period)).join(', ') || 'none'

export function standing({
  status,
  breaker_open,
  blocked,
}: LimitsView & Pick<KeyView, 'status'> & Partial<KeyView>): string {
  if (status !== 'active') return status
  if (breaker_open || blocked?.code === 'breaker_open') return 'breaker open'
  return blocked ? 'out of budget' : status
}

export function limitFacts(view: LimitsView): Fact[] {
  const { remaining_micro_usd: remaining, rate_per_minute: rate, breaker_micro_usd_per_minute: breaker } = view
  const byPeriod = view.budgets.flatMap(({ period, spent_micro_usd }) =>
    period === 'total' ? [] : `${formatUsd(spent_micro_usd)} ${period === 'day' ? 'today' : `this ${period}`}`,
  )
  return [
    ['budget', budget(view)],
    ['spent', [...byPeriod, `${formatUsd(view.total_spent_micro_usd)} in all`].join(', ')],
    ['remaining', remaining !== null && formatUsd(remaining)],
    ['rate', rate !== null && `${rate}/min`],
    ['breaker', breaker !== null && `${formatUsd(breaker)}/min`],
    ['expires', view.expires_at],
  ]
}
