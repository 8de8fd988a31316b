import {
  addToWindow,
  emptyWindow,
  type MinuteWindow,
  secondsUntilBelow,
  takeFromWindow,
  windowSum,
} from './minute-window.ts'
import { formatUsd } from './money.ts'
import { PERIODS, type Period, periodEnd, periodStarts } from './periods.ts'
import { Refusal } from './refusal.ts'

export interface Limits {
  /** Micro-USD for each period that has a budget. */
  budgets: Partial<Record<Period, number>>
  rate_per_minute: number | null
  breaker_micro_usd_per_minute: number | null
}

export const NO_LIMITS: Limits = { budgets: {}, rate_per_minute: null, breaker_micro_usd_per_minute: null }

/** A key or mandate whose limits a call must fit. */
export interface Account {
  id: string
  type: 'key' | 'mandate'
  name: string
  limits: Limits
}

/** What an account has used. Held prices count as spent until they are refunded. */
export interface Meter {
  /** Every period is counted, budgeted or not, so that a budget set later starts from the truth. */
  spent: Record<Period, [since: number, microUsd: number]>
  recentCalls: MinuteWindow
  recentSpend: MinuteWindow
  breakerOpen: boolean
}

export function emptyMeter(): Meter {
  return {
    spent: { total: [0, 0], day: [0, 0], week: [0, 0], month: [0, 0] },
    recentCalls: emptyWindow(),
    recentSpend: emptyWindow(),
    breakerOpen: false,
  }
}

/** A clock that was set back keeps counting in the later period, and never opens a fresh one. */
export function spentIn(meter: Meter, period: Period, now: number): number {
  const [since, amount] = meter.spent[period]
  return since >= periodStarts(now)[period] ? amount : 0
}

export interface BudgetState {
  period: Period
  budget: number
  spent: number
  remaining: number
}

/** The budget with the least left in it, if there is any budget. */
export function tightestBudget(limits: Limits, meter: Meter, now: number): BudgetState | undefined {
  let tightest: BudgetState | undefined
  for (const period of PERIODS) {
    const budget = limits.budgets[period]
    if (budget === undefined) continue
    const spent = spentIn(meter, period, now)
    const remaining = Math.max(0, budget - spent)
    if (!tightest || remaining < tightest.remaining) tightest = { period, budget, spent, remaining }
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
  const command = `sablegw ${account.type}s reset ${account.id}`
  return new Refusal(
    'breaker_open',
    `The circuit breaker of ${label(account)} is open because it spent too fast. Ask the operator to run: ${command}`,
  )
}

/** Whether a call fits an account's open breaker, budgets and rate. It changes nothing. */
export function refuseCall(account: Account, meter: Meter, price: number, now: number): Refusal | undefined {
  if (meter.breakerOpen) return breakerOpen(account)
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

export function charge({ limits }: Account, meter: Meter, price: number, now: number): void {
  const starts = periodStarts(now)
  for (const period of PERIODS) {
    const spent = meter.spent[period]
    if (spent[0] >= starts[period]) spent[1] += price
    else meter.spent[period] = [starts[period], price]
  }
  if (limits.rate_per_minute !== null) addToWindow(meter.recentCalls, 1, now)
  if (limits.breaker_micro_usd_per_minute !== null) addToWindow(meter.recentSpend, price, now)
}

/** Gives a price back to the periods that were charged. A delivered call still counts toward the breaker. */
export function refund(meter: Meter, price: number, chargedAt: number, delivered: boolean): void {
  const starts = periodStarts(chargedAt)
  for (const period of PERIODS) {
    const spent = meter.spent[period]
    if (spent[0] === starts[period]) spent[1] -= price
  }
  if (!delivered) takeFromWindow(meter.recentSpend, price, chargedAt)
}

export function resetBreaker(meter: Meter): void {
  meter.breakerOpen = false
  meter.recentSpend = emptyWindow()
}
