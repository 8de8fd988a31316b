import fc from 'fast-check'
import { expect, test } from 'vitest'
import { DAY_MS, periodStarts } from '../../src/policy/periods.ts'
import { charge, emptyMeter, keepStricter, NO_LIMITS, refuseCall, spentIn } from '../../src/policy/spending.ts'

const START = Date.parse('2027-03-10T12:00:00Z')
const day = (days: number) => START + days * DAY_MS

/** An account whose meter goes through JSON after each call, as it does in the store. */
function account(limits: object, createdAt = START) {
  const payer = { id: 'key_1', type: 'key', name: 'k', createdAt, limits: { ...NO_LIMITS, ...limits } }
  const state = {
    meter: emptyMeter(),
    call(now: number, price = 1) {
      const refusal = refuseCall(payer, state.meter, price, now)
      if (!refusal) charge(payer, state.meter, price, now)
      state.meter = JSON.parse(JSON.stringify(state.meter))
      return refusal?.code ?? 'ok'
    },
    /** How many calls pass at this time. */
    drain(now: number) {
      let calls = 0
      while (state.call(now) === 'ok') calls++
      return calls
    },
  }
  return state
}

test('after a call while the clock is a year ahead, a daily budget goes on where it was, and renews', () => {
  const { call, drain } = account({ budgets: { day: 3 } })
  expect([call(day(0)), call(day(365))]).toEqual(['ok', 'ok'])
  expect([day(0), day(365), day(0), day(1), day(2)].map(drain)).toEqual([2, 2, 0, 3, 3])
})

test("it renews too if the key's very first call was then", () => {
  expect([day(365), day(1), day(2)].map(account({ budgets: { day: 3 } }).drain)).toEqual([3, 3, 3])
})

test('a clock that is set back opens nothing, and what is spent then counts today', () => {
  const { call, drain } = account({ budgets: { day: 3 } })
  call(day(0))
  expect([day(-1), day(-400), day(0), day(1)].map(drain)).toEqual([2, 0, 0, 3])
})

test('a key that was made while the clock was ahead renews once the right clock has passed a midnight', () => {
  const { drain } = account({ budgets: { day: 3 } }, day(365))
  expect([day(365), day(0), day(1), day(1), day(2)].map(drain)).toEqual([3, 0, 3, 0, 3])
})

test('a rate and a breaker forget what was counted while the clock was ahead', () => {
  const { drain } = account({ rate_per_minute: 5, breaker_micro_usd_per_minute: 6 })
  expect([day(365), day(0), day(0) + 30_000, day(0) + 61_000].map(drain)).toEqual([5, 5, 0, 5])
})

test("nodes whose clocks differ by seconds share one minute and one midnight's budgets", () => {
  const midnight = Date.parse('2027-03-11T00:00:00Z')
  const times = [midnight - 1000, midnight + 1000, midnight - 900, midnight + 1100]
  expect(times.map(account({ budgets: { day: 3 } }).drain)).toEqual([3, 3, 0, 0])
  expect(times.map(account({ rate_per_minute: 3 }).drain)).toEqual([3, 0, 0, 0])
})

const period = fc.constantFrom('day', 'week', 'month')

test('however the clock jumps among a few dates, no period is spent twice', () => {
  const dates = fc.array(fc.integer({ min: 0, max: 800 }), { minLength: 4, maxLength: 4 })
  const steps = fc.array(fc.tuple(fc.nat(4), fc.integer({ min: 1, max: 4 })), { maxLength: 60, size: 'max' })
  const property = fc.property(period, dates, steps, (period, dates, steps) => {
    const { call } = account({ budgets: { [period]: 10 } })
    const spent = new Map()
    for (const [pick, price] of steps) {
      const now = day(dates[pick] ?? 0)
      const start = periodStarts(now)[period]
      const sum = (spent.get(start) ?? 0) + price
      expect(call(now, price)).toBe(sum <= 10 ? 'ok' : 'budget_exceeded')
      if (sum <= 10) spent.set(start, sum)
    }
  })
  fc.assert(property, { seed: 1, numRuns: 200 })
})

test('whatever the clock has done, limits are whole again a period after it runs right', () => {
  const jumps = fc.array(fc.integer({ min: -2000, max: 2000 }).filter((days) => days < -70 || days > 170))
  const property = fc.property(period, jumps, (period, jumps) => {
    const { drain } = account({ budgets: { [period]: 3 }, rate_per_minute: 5 })
    for (const days of jumps) drain(day(days))
    drain(day(31))
    expect([day(62), day(93)].map(drain)).toEqual([3, 3])
  })
  fc.assert(property, { seed: 2, numRuns: 200 })
})

test('a restore keeps the larger spend of each period', () => {
  const [backup, later] = [account({}), account({})]
  backup.call(day(0), 5)
  later.call(day(0), 7)
  later.call(day(365), 1)
  keepStricter(backup.meter, later.meter)
  expect([spentIn(backup.meter, 'day', day(0)), spentIn(backup.meter, 'total', day(0))]).toEqual([7, 8])
})
