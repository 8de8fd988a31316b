import { DAY_MS, HOUR_MS } from '../policy/periods.ts'

export interface Range {
  label: string
  by: 'hour' | 'day'
  stepMs: number
  steps: number
}

/** Each name is also an age that the API takes as `since`, and counts back from the gateway's own clock. */
export const RANGES = {
  '24h': { label: '24 hours', by: 'hour', stepMs: HOUR_MS, steps: 24 },
  '7d': { label: '7 days', by: 'day', stepMs: DAY_MS, steps: 7 },
  '30d': { label: '30 days', by: 'day', stepMs: DAY_MS, steps: 30 },
} satisfies Record<string, Range>

export const isRangeName = (name = ''): name is keyof typeof RANGES => Object.hasOwn(RANGES, name)

/** The start of each hour or UTC day that the range touches. The first and the last are only partly in it. */
export function periodsOf({ stepMs, steps }: Range, now: number): number[] {
  const first = Math.floor(now / stepMs) - steps
  return Array.from({ length: steps + 1 }, (_, step) => (first + step) * stepMs)
}
