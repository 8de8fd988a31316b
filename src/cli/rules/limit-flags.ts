import type { z } from 'zod'
import type { LIMIT_FIELDS } from '../../admin/rules/limits.ts'
import { ifGiven, readBudget, readExpiry, readRate, readUsdPerMinute } from '../flags/values.ts'
import type { Arguments, Values } from '../frame/command.ts'

export const LIMIT_FLAGS = {
  budget: {
    type: 'string',
    valueHint: 'USD[/day|/week|/month]',
    description: 'The most to spend, in all or in a period',
  },
  rate: { type: 'string', valueHint: 'N/min', description: 'The most calls in a minute' },
  breaker: { type: 'string', valueHint: 'USD/min', description: 'Spending faster stops all calls until a reset' },
  expires: { type: 'string', valueHint: '30d|DATE', description: 'When it stops working' },
} as const satisfies Arguments

/** What `--unset` can name, and the input that it stands for. */
export const LIMIT_DEFAULTS = {
  budget: { budget_micro_usd: null },
  rate: { rate_per_minute: null },
  breaker: { breaker_micro_usd_per_minute: null },
  expires: { expires_at: null },
}

export function readLimits(args: Values<typeof LIMIT_FLAGS>): z.input<z.ZodObject<typeof LIMIT_FIELDS>> {
  return {
    ...ifGiven('budget', args.budget, readBudget),
    rate_per_minute: ifGiven('rate', args.rate, readRate),
    breaker_micro_usd_per_minute: ifGiven('breaker', args.breaker, readUsdPerMinute),
    expires_at: ifGiven('expires', args.expires, readExpiry),
  }
}
