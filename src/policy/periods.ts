export const PERIODS = ['total', 'day', 'week', 'month'] as const
export type Period = (typeof PERIODS)[number]

export const MINUTE_MS = 60_000
export const HOUR_MS = 3_600_000
export const DAY_MS = 86_400_000

/** The letters that may end a duration or an age, as in `90m`. */
export const UNIT_MS: Record<string, number> = { s: 1000, m: MINUTE_MS, h: HOUR_MS, d: DAY_MS, w: 7 * DAY_MS }

type PeriodStarts = Record<Period, number>

let lastStarts: PeriodStarts = { total: 0, day: -1, week: 0, month: 0 }

/** When the UTC day, week (from Monday) and month that hold `time` began. */
export function periodStarts(time: number): PeriodStarts {
  const day = time - (time % DAY_MS)
  if (day !== lastStarts.day) {
    const date = new Date(day)
    const week = day - ((date.getUTCDay() + 6) % 7) * DAY_MS
    lastStarts = { total: 0, day, week, month: day - (date.getUTCDate() - 1) * DAY_MS }
  }
  return lastStarts
}

export function periodEnd(period: Exclude<Period, 'total'>, time: number): number {
  const start = periodStarts(time)[period]
  if (period !== 'month') return start + (period === 'day' ? 1 : 7) * DAY_MS
  const date = new Date(start)
  return date.setUTCMonth(date.getUTCMonth() + 1)
}
