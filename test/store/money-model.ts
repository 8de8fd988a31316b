import type { Account } from '../../src/policy/spending.ts'

export const PERIODS = ['total', 'day', 'week', 'month'] as const

export interface Entry {
  at: number
  payers: Account[]
  cost: number
  /** What it counts for toward each payer's breaker. */
  heat: Map<Account, number>
}

const PERIOD_OF = {
  total: () => 0,
  day: (at: number) => new Date(at).toISOString().slice(0, 10),
  week: (at: number) => Math.floor((at - Date.parse('1970-01-05T00:00Z')) / (7 * 86_400_000)),
  month: (at: number) => new Date(at).toISOString().slice(0, 7),
}

const sum = (amounts: number[]) => amounts.reduce((a, b) => a + b, 0)

/** The money rules at their plainest: a list of every charge, summed afresh for each question. */
export class MoneyModel {
  readonly entries: Entry[] = []
  readonly #tripped = new Set<Account>()

  spent(account: Account, period: (typeof PERIODS)[number]) {
    const current = this.#of(account).filter(({ at }) => PERIOD_OF[period](at) === PERIOD_OF[period](Date.now()))
    return sum(current.map(({ cost }) => cost))
  }

  /** The new entry, or the code of the refusal. */
  call(payers: Account[], price: number): Entry | string {
    for (const account of payers) {
      const { budgets, rate_per_minute } = account.limits
      if (this.#tripped.has(account)) return 'breaker_open'
      if (PERIODS.some((period) => this.spent(account, period) + price > (budgets[period] ?? Infinity))) {
        return 'budget_exceeded'
      }
      if (this.#lastMinute(account).length >= (rate_per_minute ?? Infinity)) return 'rate_limited'
    }
    for (const account of payers) {
      const heat = sum(this.#lastMinute(account).map((entry) => entry.heat.get(account) ?? 0))
      if (heat + price <= (account.limits.breaker_micro_usd_per_minute ?? Infinity)) continue
      this.#tripped.add(account)
      return 'breaker_open'
    }
    const entry = { at: Date.now(), payers, cost: price, heat: new Map(payers.map((payer) => [payer, price])) }
    this.entries.push(entry)
    return entry
  }

  refund(entry: Entry, delivered: boolean) {
    entry.cost = 0
    if (!delivered) entry.heat.clear()
  }

  reset(account: Account) {
    this.#tripped.delete(account)
    for (const { heat } of this.entries) heat.delete(account)
  }

  #of(account: Account) {
    return this.entries.filter(({ payers }) => payers.includes(account))
  }

  #lastMinute(account: Account) {
    return this.#of(account).filter(({ at }) => Date.now() - at < 60_000)
  }
}
