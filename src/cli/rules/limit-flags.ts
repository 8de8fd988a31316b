import type { z } from 'zod'
import type { LIMIT_FIELDS, LimitsView } from '../../admin/rules/limits.ts'
import { parseUsd } from '../../policy/money.ts'
import type { Period } from '../../policy/periods.ts'
import { type Settings, writeUsd } from '../flags/settings.ts'
import { ifGiven, readExpiry, readRate, readUsdPerMinute } from '../flags/values.ts'
import { UsageError, type Values } from '../frame/command.ts'

export const LIMIT_FLAGS = {
  budget: {
    type: 'string',
    multiple: true,
    valueHint: 'USD[/day|/week|/month]',
    description: 'The most to spend, in all or in a period; one for each period',
    saved: ({ budgets }) =>
      budgets.length > 0
        ? budgets.map((one) => writeUsd(one.budget_micro_usd) + (one.period === 'total' ? '' : `/${one.period}`))
        : null,
  },
  rate: {
    type: 'string',
    valueHint: 'N/min',
    description: 'The most calls in a minute',
    saved: ({ rate_per_minute: rate }) => (rate === null ? null : `${rate}/min`),
  },
  breaker: {
    type: 'string',
    valueHint: 'USD/min',
    description: 'Spending faster stops all calls until a reset',
    saved: ({ breaker_micro_usd_per_minute: limit }) => (limit === null ? null : `${writeUsd(limit)}/min`),
  },
  expires: { type: 'string', valueHint: '30d|DATE', description: 'When it stops working', saved: (v) => v.expires_at },
} as const satisfies Settings<LimitsView>

/** What `--unset` can name, and the input that it stands for. */
export const LIMIT_DEFAULTS = {
  budget: { budget_micro_usd: null },
  budgets: { budgets: null },
  rate: { rate_per_minute: null },
  breaker: { breaker_micro_usd_per_minute: null },
  expires: { expires_at: null },
}

type LimitFlags = Partial<Values<typeof LIMIT_FLAGS>>
type LimitInput = z.input<z.ZodObject<typeof LIMIT_FIELDS>>

/** `none/day` gives a null amount. */
function readBudget(text: string): { period: Period | undefined; amount: number | null } {
  const [, dollars = '', period] = /^([^/]*)(?:\/(total|day|week|month))?$/.exec(text) ?? []
  const amount = dollars === 'none' && period ? null : parseUsd(dollars)
  if (amount === undefined) throw new UsageError('--budget takes dollars, such as 5, 0.25/day, 2/week or 20/month')
  return { period: period as Period | undefined, amount }
}

function readBudgets(texts: string[]): { period: Period; budget_micro_usd: number | null }[] {
  const budgets = texts.map(readBudget).map(({ period = 'total', amount }) => ({ period, budget_micro_usd: amount }))
  if (new Set(budgets.map(({ period }) => period)).size === budgets.length) return budgets
  throw new UsageError('--budget is given twice for one period')
}

const readOthers = (args: LimitFlags): LimitInput => ({
  rate_per_minute: ifGiven('rate', args.rate, readRate),
  breaker_micro_usd_per_minute: ifGiven('breaker', args.breaker, readUsdPerMinute),
  expires_at: ifGiven('expires', args.expires, readExpiry),
})

/** The budgets given are all that there are. */
export function readLimits(args: LimitFlags): LimitInput {
  const budgets = args.budget && readBudgets(args.budget)
  return {
    ...readOthers(args),
    budgets: budgets?.filter((one) => one.budget_micro_usd !== null) as LimitInput['budgets'],
  }
}

/** The budgets given change their own periods. */
export function readLimitEdits(args: LimitFlags): LimitInput {
  const { period = null, amount = null } = args.budget?.length === 1 ? readBudget(args.budget[0] as string) : {}
  if (amount !== null) return { ...readOthers(args), budget_micro_usd: amount, budget_period: period }
  return { ...readOthers(args), change_budgets: args.budget && readBudgets(args.budget) }
}
