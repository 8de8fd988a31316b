import { DAY_MS, HOUR_MS } from '../policy/periods.ts'

export interface Range {
  label: string
  by: 'hour' | 'day'
  stepMs: number
  steps: number
}

export const RANGES = {
  '24h': { label: '24 hours', by: 'hour', stepMs: HOUR_MS, steps: 24 },
  '7d': { label: '7 days', by: 'day', stepMs: DAY_MS, steps: 7 },
  '30d': { label: '30 days', by: 'day', stepMs: DAY_MS, steps: 30 },
} satisfies Record<string, Range>

export const rangeNamed = (name = ''): Range | undefined => new Map(Object.entries(RANGES)).get(name)

/** A whole hour or UTC day, which the gateway answers from its sums without reading the ledger. */
export const startOf = ({ stepMs, steps }: Range): number => (Math.floor(Date.now() / stepMs) - steps + 1) * stepMs

export const sinceOf = (range: Range): string => new Date(startOf(range)).toISOString()
