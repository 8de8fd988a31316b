/**
 * Spend by calendar period, for a clock that may be wrong. A few periods are remembered, so a clock that comes back
 * finds what was spent there, and one that was ahead blocks nothing once it is right again.
 */
import { PERIODS, type Period, periodStarts } from './periods.ts'

type Tally = [since: number, microUsd: number]

export interface Spend {
  /** The periods charged last. Each is counted, budgeted or not, so that a budget set later starts from the truth. */
  spent: Record<Period, Tally>
  /** Other periods that were charged, oldest first. */
  others?: Partial<Record<Period, Tally[]>>
  /** The earliest time seen while the clock is before all that is remembered. */
  setBackTo?: number
}

const MAX_OTHERS = 4

const tallies = (spend: Spend, period: Period): Tally[] => [spend.spent[period], ...(spend.others?.[period] ?? [])]

const isBeforeMemory = (spend: Spend, period: Period, start: number): boolean =>
  start < spend.spent[period][0] && tallies(spend, period).every(([since]) => start < since)

/**
 * Where a moment counts; undefined opens a period. A period before all that is remembered may have been spent, so it
 * goes on with the last one charged, until the clock has run from there into another.
 */
function tallyAt(spend: Spend, period: Period, now: number): Tally | undefined {
  const start = periodStarts(now)[period]
  const last = spend.spent[period]
  if (last[0] === start) return last
  if (!isBeforeMemory(spend, period, start)) return spend.others?.[period]?.find(([since]) => since === start)
  return start <= (spend.setBackTo ?? now) ? last : undefined
}

export const spentIn = (spend: Spend, period: Period, now: number): number => tallyAt(spend, period, now)?.[1] ?? 0

export function noteClock(spend: Spend, now: number): void {
  if (spend.setBackTo === undefined && now >= spend.spent.day[0]) return
  const starts = periodStarts(now)
  const isSetBack = PERIODS.some((period) => isBeforeMemory(spend, period, starts[period]))
  spend.setBackTo = isSetBack ? Math.min(spend.setBackTo ?? now, now) : undefined
}

function remember(spend: Spend, period: Period, current: Tally, all: Tally[]): void {
  const others = all.filter((tally) => tally !== current && tally[0] !== 0).sort(([a], [b]) => a - b)
  if (others.length > 0) spend.others = { ...spend.others, [period]: others.slice(-MAX_OTHERS) }
  spend.spent[period] = current
}

export function addSpend(spend: Spend, amount: number, now: number): void {
  for (const period of PERIODS) {
    const tally = tallyAt(spend, period, now) ?? [periodStarts(now)[period], 0]
    if (tally !== spend.spent[period]) remember(spend, period, tally, tallies(spend, period))
    tally[1] += amount
  }
}

/** A charge that was made while the clock was set back comes off the total alone. */
export function takeSpend(spend: Spend, amount: number, chargedAt: number): void {
  const starts = periodStarts(chargedAt)
  for (const period of PERIODS) {
    const tally = tallies(spend, period).find(([since]) => since === starts[period])
    if (tally) tally[1] = Math.max(0, tally[1] - amount)
  }
}

export function keepLargerSpend(spend: Spend, other: Spend): void {
  for (const period of PERIODS) {
    const byAmount = [...tallies(spend, period), ...tallies(other, period)].sort(([, a], [, b]) => a - b)
    const largest = new Map(byAmount.map((tally) => [tally[0], tally]))
    const current = largest.get(Math.max(spend.spent[period][0], other.spent[period][0])) as Tally
    remember(spend, period, current, [...largest.values()])
  }
}
