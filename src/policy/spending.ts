import type { Seen } from './flow.ts'
import {
  addToWindow,
  emptyWindow,
  type MinuteWindow,
  secondsUntilBelow,
  takeFromWindow,
  windowSum,
} from './minute-window.ts'
import { formatUsd } from './money.ts'
import { addSpend, keepLargerSpend, noteClock, type Spend, spentIn, takeSpend } from './period-spend.ts'
import { PERIODS, type Period, periodEnd } from './periods.ts'
import { Refusal } from './refusal.ts'

export { spentIn } from './period-spend.ts'

export interface Limits {
  /** Micro-USD for each period that has a budget. */
  budgets: Partial<Record<Period, number>>
  rate_per_minute: number | null
  breaker_micro_usd_per_minute: number | null
}

export const NO_LIMITS: Limits = { budgets: {}, rate_per_minute: null, breaker_micro_usd_per_minute: null }

/** A key, mandate or person whose limits a call must fit. */
export interface Account {
  id: string
  type: 'key' | 'mandate' | 'person'
  name: string
  /** No clock that tells an earlier time than this is right. */
  createdAt?: number
  limits: Limits
}

/** What an account has used. Held prices count as spent until they are refunded. */
export interface Meter extends Spend {
  recentCalls: MinuteWindow
  recentSpend: MinuteWindow
  breakerOpen: boolean
  /** For a root key under the flow rule. */
  seen?: Seen
}

export function emptyMeter(): Meter {
  return {
    spent: { total: [0, 0], day: [0, 0], week: [0, 0], month: [0, 0] },
    recentCalls: emptyWindow(),
    recentSpend: emptyWindow(),
    breakerOpen: false,
  }
}

export interface BudgetState {
  period: Period
  budget: number
  spent: number
  remaining: number
}

export function budgetStates(limits: Limits, meter: Meter, now: number): BudgetState[] {
  const states: BudgetState[] = []
  for (const period of PERIODS) {
    const budget = limits.budgets[period]
    if (budget === undefined) continue
    const spent = spentIn(meter, period, now)
    states.push({ period, budget, spent, remaining: Math.max(0, budget - spent) })
  }
  return states
}

/** The budget with the least left in it, if there is any budget. */
export function tightestBudget(limits: Limits, meter: Meter, now: number): BudgetState | undefined {
  let tightest: BudgetState | undefined
  for (const state of budgetStates(limits, meter, now)) {
    if (!tightest || state.remaining < tightest.remaining) tightest = state
  }
  return tightest
}

const label = (account: Account): string => `${account.type} "${account.name}"`

function overBudget(account: Account, state: BudgetState, price: number, now: number): Refusal {
  const { period, budget, remaining } = state
  const cause = `This call costs ${formatUsd(price)}, and ${label(account)} has ${formatUsd(remaining)} left of ${formatUsd(budget)}`
  if (period === 'total') return new Refusal('budget_exceeded', `${cause}. Ask the operator to raise the budget.`)
  const renewal = new Date(periodEnd(period, now)).toISOString()
  return new Refusal('budget_exceeded', `${cause} a ${period}. Wait until ${renewal}, or ask the operator to raise it.`)
}

function breakerOpen(account: Account): Refusal {
  const command = `sablegw ${account.type === 'person' ? 'people' : `${account.type}s`} reset ${account.id}`
  return new Refusal(
    'breaker_open',
    `The circuit breaker of ${label(account)} is open because it spent too fast. Ask the operator to run: ${command}`,
  )
}

/** Whether a call fits an account's open breaker, budgets and rate. It charges nothing. */
export function refuseCall(account: Account, meter: Meter, price: number, now: number): Refusal | undefined {
  if (meter.breakerOpen) return breakerOpen(account)
  noteClock(meter, now)
  const budget = tightestBudget(account.limits, meter, now)
  if (budget && price > budget.remaining) return overBudget(account, budget, price, now)
  const rate = account.limits.rate_per_minute
  if (rate === null || windowSum(meter.recentCalls, now) < rate) return undefined
  const seconds = secondsUntilBelow(meter.recentCalls, rate, now)
  return new Refusal(
    'rate_limited',
    `The ${label(account)} may make ${rate} ${rate === 1 ? 'call' : 'calls'} a minute. Retry in ${seconds} s.`,
    seconds,
  )
}

/** Opens the breaker if this price would take the minute's spend past it. */
export function tripBreaker(account: Account, meter: Meter, price: number, now: number): Refusal | undefined {
  const limit = account.limits.breaker_micro_usd_per_minute
  if (limit === null || price === 0 || windowSum(meter.recentSpend, now) + price <= limit) return undefined
  meter.breakerOpen = true
  return breakerOpen(account)
}

export function charge({ limits, createdAt }: Account, meter: Meter, price: number, now: number): void {
  if (createdAt !== undefined && meter.spent.day[0] === 0) addSpend(meter, 0, createdAt)
  addSpend(meter, price, now)
  if (limits.rate_per_minute !== null) addToWindow(meter.recentCalls, 1, now)
  if (limits.breaker_micro_usd_per_minute !== null) addToWindow(meter.recentSpend, price, now)
}

/** Adds what a metered call turned out to cost beyond its held price. */
export function surcharge(meter: Meter, amount: number, now: number): void {
  addSpend(meter, amount, now)
  addToWindow(meter.recentSpend, amount, now)
}

/** Gives a price back to the periods that were charged. A delivered call still counts toward the breaker. */
export function refund(meter: Meter, price: number, chargedAt: number, delivered: boolean): void {
  takeSpend(meter, price, chargedAt)
  if (!delivered) takeFromWindow(meter.recentSpend, price, chargedAt)
}

export function resetBreaker(meter: Meter): void {
  meter.breakerOpen = false
  meter.recentSpend = emptyWindow()
}

/** Makes a meter at least as strict as another of the same account, as a restore must. */
export function keepStricter(meter: Meter, other: Meter): void {
  keepLargerSpend(meter, other)
  meter.breakerOpen ||= other.breakerOpen
  if (other.seen) meter.seen = { ...meter.seen, ...other.seen }
}
