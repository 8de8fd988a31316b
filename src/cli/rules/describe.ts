/** How rules and limits read in a terminal. */

import { type Connection, claudeAddLine, mcpServersSnippet } from '../../admin/import/snippets.ts'
import type { LimitsView } from '../../admin/rules/limits.ts'
import { formatUsd } from '../../policy/money.ts'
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
    ['prompts', allowlist(rules.allowed_prompts ?? unlisted)],
    ['resources', allowlist(rules.allowed_resources ?? unlisted)],
    ['approval for', rules.require_approval_for.join(', ')],
    ...rules.argument_rules.map((rule): Fact => ['argument rule', argumentRule(rule)]),
  ]
}

export function budget({ budget_micro_usd, budget_period }: LimitsView): string {
  if (budget_micro_usd === null) return 'none'
  return formatUsd(budget_micro_usd) + (budget_period === 'total' ? '' : `/${budget_period}`)
}

export function standing({ status, breaker_open }: LimitsView & { status: string }): string {
  return status === 'active' && breaker_open ? 'breaker open' : status
}

export function limitFacts(view: LimitsView): Fact[] {
  const { remaining_micro_usd: remaining, rate_per_minute: rate, breaker_micro_usd_per_minute: breaker } = view
  const isPeriodic = view.budget_period !== null && view.budget_period !== 'total'
  const thisPeriod = isPeriodic ? `${formatUsd(view.spent_micro_usd)} this ${view.budget_period}, ` : ''
  return [
    ['budget', budget(view)],
    ['spent', `${thisPeriod}${formatUsd(view.total_spent_micro_usd)} in all`],
    ['remaining', remaining !== null && formatUsd(remaining)],
    ['rate', rate !== null && `${rate}/min`],
    ['breaker', breaker !== null && `${formatUsd(breaker)}/min`],
    ['expires', view.expires_at],
  ]
}

export function connectionHelp(connection: Connection): string {
  const indented = (text: string): string => text.replace(/^/gm, '  ')
  const snippet = indented(mcpServersSnippet(connection))
  return `${indented(claudeAddLine(connection))}\n\nor put this in a client's configuration:\n\n${snippet}`
}
