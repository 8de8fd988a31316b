import { z } from 'zod'
import { formatUsd } from '../../policy/money.ts'
import { PERIODS, type Period, periodEnd } from '../../policy/periods.ts'
import { budgetStates, type Limits, type Meter, spentIn, tightestBudget } from '../../policy/spending.ts'
import { Problem } from '../../problem.ts'
import { given, merged } from '../change.ts'
import { futureTime, microUsd, orDefault } from '../fields.ts'

const period = z.enum(PERIODS)

const budgetList = <Amount extends z.ZodType<number | null>>(amount: Amount) =>
  z
    .array(z.strictObject({ period, budget_micro_usd: amount }))
    .refine((list) => new Set(list.map(({ period }) => period)).size === list.length, 'must name each period once')

/** What bounds a key, a mandate or a person. Null lifts a bound. */
export const LIMIT_FIELDS = {
  budget_micro_usd: microUsd.nullish(),
  budget_period: period.nullish().describe('In UTC. A new budget is a total unless this says otherwise'),
  budgets: orDefault(budgetList(microUsd), () => []).describe('All the budgets, one a period at most'),
  change_budgets: budgetList(microUsd.nullable()).optional().describe('Sets or removes these, keeping the others'),
  rate_per_minute: z.int().min(1).nullish(),
  breaker_micro_usd_per_minute: microUsd.nullish(),
  expires_at: futureTime.nullish(),
}

type LimitInput = z.output<z.ZodObject<typeof LIMIT_FIELDS>>
type Budgets = Limits['budgets']

interface Bounded {
  limits: Limits
  expires_at: string | null
}

export const namesBudget = (input: LimitInput): boolean =>
  [input.budget_micro_usd, input.budget_period, input.budgets, input.change_budgets].some((one) => one !== undefined)

const describe = (budgets: Budgets): string =>
  PERIODS.flatMap((one) => (budgets[one] === undefined ? [] : `${formatUsd(budgets[one])}/${one}`)).join(', ')

const byPeriod = <Amount>(list: { period: Period; budget_micro_usd: Amount }[]): Record<string, Amount> =>
  Object.fromEntries(list.map(({ period, budget_micro_usd }) => [period, budget_micro_usd]))

/** A lone budget is replaced, whatever its period. Of several, only the one that is named changes. */
function withOneBudget(current: Budgets, input: LimitInput): Budgets {
  const [[oldPeriod, oldAmount] = ['total', undefined], ...others] = Object.entries(current)
  const isLone = others.length === 0
  if (!isLone && !input.budget_period) {
    const remedy = 'name one: "--budget 5/day", "--budget 5/total" or "--budget none/day", or budget_period in the API'
    throw new Problem(
      'invalid_input',
      `The budget is ambiguous, since there are several (${describe(current)}); ${remedy}.`,
    )
  }
  const named = (input.budget_period === undefined ? oldPeriod : (input.budget_period ?? 'total')) as Period
  const { budget_micro_usd: amount = isLone ? oldAmount : current[named] } = input
  if (amount === undefined) throw new Problem('invalid_input', 'Invalid budget_period: give budget_micro_usd too.')
  return merged(isLone ? {} : current, { [named]: amount })
}

function withBudgets(current: Budgets, input: LimitInput): Budgets {
  const { budgets, change_budgets } = input
  const namesOne = input.budget_micro_usd !== undefined || input.budget_period !== undefined
  if (namesOne && (budgets || change_budgets)) {
    throw new Problem('invalid_input', 'Give either one budget (budget_micro_usd) or a list of budgets, not both.')
  }
  if (namesOne) return withOneBudget(current, input)
  return merged(budgets ? byPeriod(budgets) : current, byPeriod(change_budgets ?? []))
}

export function withLimits({ limits, expires_at }: Bounded, input: LimitInput): Bounded {
  const { rate_per_minute, breaker_micro_usd_per_minute } = input
  return {
    limits: {
      ...limits,
      ...given({ rate_per_minute, breaker_micro_usd_per_minute }),
      budgets: withBudgets(limits.budgets, input),
    },
    expires_at: input.expires_at === undefined ? expires_at : input.expires_at,
  }
}

/** Says so when a lone budget gave way to one of another period. */
export function warnOfReplacedBudget({ budgets: old }: Limits, { budgets }: Limits, input: LimitInput): string[] {
  const isGone = Object.keys(old).some((one) => !(one in budgets))
  if (!isGone || typeof input.budget_micro_usd !== 'number') return []
  return [`${describe(budgets)} replaces ${describe(old)}; to have both, give both.`]
}

export interface BudgetView {
  period: Period
  budget_micro_usd: number
  spent_micro_usd: number
  remaining_micro_usd: number
  renews_at: string | null
}

export interface LimitsView {
  budgets: BudgetView[]
  /** These four are of the budget that has the least left. */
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

export function limitsView({ limits, expires_at }: Bounded, meter: Meter): LimitsView {
  const now = Date.now()
  const tightest = tightestBudget(limits, meter, now)
  const total = spentIn(meter, 'total', now)
  return {
    budgets: budgetStates(limits, meter, now).map(({ period, budget, spent, remaining }) => ({
      period,
      budget_micro_usd: budget,
      spent_micro_usd: spent,
      remaining_micro_usd: remaining,
      renews_at: period === 'total' ? null : new Date(periodEnd(period, now)).toISOString(),
    })),
    budget_micro_usd: tightest?.budget ?? null,
    budget_period: tightest?.period ?? null,
    spent_micro_usd: tightest?.spent ?? total,
    remaining_micro_usd: tightest?.remaining ?? null,
    total_spent_micro_usd: total,
    rate_per_minute: limits.rate_per_minute,
    breaker_micro_usd_per_minute: limits.breaker_micro_usd_per_minute,
    breaker_open: meter.breakerOpen,
    expires_at,
  }
}
