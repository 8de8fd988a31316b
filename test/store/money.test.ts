import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import fc from 'fast-check'
import { afterAll, beforeAll, expect, test, vi } from 'vitest'
import { Refusal } from '../../src/policy/refusal.ts'
import { type Account, spentIn } from '../../src/policy/spending.ts'
import { newId } from '../../src/store/ids.ts'
import type { Hold } from '../../src/store/ledger/holds.ts'
import type { Store } from '../../src/store/store.ts'
import { checkChain } from '../../src/store/upkeep/integrity.ts'
import { ON_POSTGRES, openHome } from '../support/home.ts'
import { hold, settle } from './calls.ts'
import { type Entry, MoneyModel, PERIODS } from './money-model.ts'

const folder = mkdtempSync(join(tmpdir(), 'sablegw-test-'))
// Two connections, each with its own caches and its own lock, as two processes have.
let stores: Store[]

beforeAll(async () => {
  vi.useFakeTimers({ toFake: ['Date'] })
  stores = [await openHome(folder), await openHome(folder)]
})
afterAll(async () => {
  vi.useRealTimers()
  for (const store of stores) await store.close()
  rmSync(folder, { recursive: true })
})

const sometimes = (min: number, max: number) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: 3 }, fc.integer({ min, max }))
const limits = fc.record({
  budgets: fc.record(Object.fromEntries(PERIODS.map((period) => [period, sometimes(0, 6000)]))),
  rate_per_minute: sometimes(1, 8).map((rate) => rate ?? null),
  breaker_micro_usd_per_minute: sometimes(100, 1200).map((limit) => limit ?? null),
})

/** A mandate (0), a key under it (1), two of its children (2, 3) and a grandchild (4). */
const LINEAGES = [
  [1, 0],
  [2, 1, 0],
  [3, 1, 0],
  [4, 2, 1, 0],
]
const DAY = 86_400
const request = fc.record({ lineage: fc.constantFrom(...LINEAGES), price: fc.constantFrom(0, 100, 150, 400) })
const ending = fc.record({
  status: fc.constantFrom('ok', 'tool_error', 'upstream_error', 'cancelled', 'error', 'error'),
  delivered: fc.boolean(),
})
const step = fc.oneof(
  { arbitrary: fc.record({ calls: fc.array(request, { minLength: 1, maxLength: 4 }), on: fc.nat(1) }), weight: 5 },
  { arbitrary: fc.record({ ending, pick: fc.nat() }), weight: 5 },
  { arbitrary: fc.record({ wait: fc.constantFrom(1, 30, 59, 60, DAY, 7 * DAY, 28 * DAY) }), weight: 3 },
  fc.record({ reset: fc.nat(4) }),
  fc.record({ crash: fc.nat(1) }),
)
// The ends of a day, of a week and a month at once, and of a leap February.
const start = fc.constantFrom('2027-01-05T23:59:00Z', '2027-01-31T23:59:30Z', '2028-02-28T23:59:59Z')

test('the ledger decides and charges as a plain list of charges would', { timeout: 120_000 }, async () => {
  const outcomes = new Set<string>()
  const scenario = [
    start,
    fc.array(limits, { minLength: 5, maxLength: 5 }),
    fc.array(step, { minLength: 10, maxLength: 40, size: 'max' }),
  ] as const
  const property = fc.asyncProperty(...scenario, async (start, allLimits, steps) => {
    vi.setSystemTime(start)
    const accounts: Account[] = allLimits.map((limits) => ({ id: newId('key'), type: 'key', name: 'k', limits }))
    const run_id = newId('run')
    const model = new MoneyModel()
    let open: { on: number; held: Hold; entry: Entry }[] = []

    async function crash(on: number) {
      await stores[on].close()
      await stores[1 - on].ledger.recover()
      stores[on] = await openHome(folder)
      open = open.filter((call) => call.on !== on)
    }

    for (const step of steps) {
      if ('calls' in step) {
        const payers = step.calls.map(({ lineage }) => lineage.map((index) => accounts[index]))
        const holds = step.calls.map(({ price }, index) => hold(stores[step.on], { price, run_id }, payers[index]))
        for (const [index, held] of (await Promise.all(holds)).entries()) {
          const entry = model.call(payers[index], step.calls[index].price)
          const outcome = held instanceof Refusal ? held.code : 'held'
          expect(outcome).toBe(typeof entry === 'string' ? entry : 'held')
          outcomes.add(outcome)
          if (outcome === 'held') open.push({ on: step.on, held: held as Hold, entry: entry as Entry })
        }
      } else if ('ending' in step && open.length > 0) {
        const [{ on, held, entry }] = open.splice(step.pick % open.length, 1)
        if (step.ending.status === 'error') model.refund(entry, step.ending.delivered)
        const receipt = await settle(stores[on], held, step.ending)
        expect(JSON.parse(receipt?.text as string).cost_micro_usd).toBe(entry.cost)
        expect(await settle(stores[on], held, step.ending)).toBeUndefined()
      } else if ('wait' in step) vi.setSystemTime(Date.now() + step.wait * 1000)
      else if ('crash' in step) await crash(step.crash)
      else if ('reset' in step) {
        model.reset(accounts[step.reset])
        await stores[0].meters.resetBreaker(accounts[step.reset].id)
      }

      expect(await stores[0].ledger.openHolds()).toHaveLength(open.length)
      for (const account of accounts) {
        const meter = await stores[1].meters.read(account.id)
        const spent = PERIODS.map((period) => spentIn(meter, period, Date.now()))
        expect(spent).toEqual(PERIODS.map((period) => model.spent(account, period)))
      }
    }

    await crash(0)
    await crash(1)
    const receipts = await stores[0].records.list({ filter: { run_id } })
    expect(receipts).toHaveLength(model.entries.length)
    expect(receipts.reduce((sum, receipt) => sum + receipt.cost_micro_usd, 0)).toBe(model.spent(accounts[0], 'total'))
  })
  await fc.assert(property, { seed: 4, numRuns: ON_POSTGRES ? 30 : 120 })
  expect(outcomes).toEqual(new Set(['held', 'budget_exceeded', 'rate_limited', 'breaker_open']))
  expect((await checkChain(stores[0].db)).count).toBeGreaterThan(ON_POSTGRES ? 100 : 500)
})
