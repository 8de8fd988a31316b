import { formatUsd, MICRO_USD_PER_USD } from '../policy/money.ts'
import { DAY_MS, HOUR_MS, MINUTE_MS, type Period } from '../policy/periods.ts'

export const count = new Intl.NumberFormat('en').format

export const counted = (amount: number, noun: string): string => `${count(amount)} ${noun}${amount === 1 ? '' : 's'}`

const CENTS = new Intl.NumberFormat('en', { style: 'currency', currency: 'USD' })

/** For sums: exact below a dollar, where one call shows, and in cents from there up. */
export const usd = (microUsd: number): string =>
  microUsd < MICRO_USD_PER_USD ? formatUsd(microUsd) : CENTS.format(microUsd / MICRO_USD_PER_USD)

export const PERIOD_WORDS: Record<Period, string> = { total: 'in all', day: 'a day', week: 'a week', month: 'a month' }

export function latency(milliseconds: number | null): string {
  if (milliseconds === null) return '–'
  return milliseconds < 1000 ? `${Math.round(milliseconds)} ms` : `${(milliseconds / 1000).toFixed(1)} s`
}

/** `budget_exceeded` gives "Budget exceeded". */
export const words = (code: string): string => code.replace(/[_.]/g, ' ').replace(/^./, (first) => first.toUpperCase())

const LONG = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' })
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' })
const SHORT = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  hourCycle: 'h23',
})

export const longTime = (iso: string): string => LONG.format(new Date(iso))

/** The time of day if it is today's, and else with the date. */
export function shortTime(iso: string): string {
  const time = new Date(iso)
  return (time.toDateString() === new Date().toDateString() ? CLOCK : SHORT).format(time)
}

export function duration(milliseconds: number): string {
  if (milliseconds < MINUTE_MS) return `${Math.max(0, Math.floor(milliseconds / 1000))} s`
  if (milliseconds < HOUR_MS) return `${Math.floor(milliseconds / MINUTE_MS)} min`
  return milliseconds < 2 * DAY_MS
    ? `${Math.floor(milliseconds / HOUR_MS)} h`
    : `${Math.floor(milliseconds / DAY_MS)} days`
}
