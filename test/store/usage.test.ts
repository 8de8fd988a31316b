import { mkdtempSync, rmSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import fc from 'fast-check'
import { afterAll, beforeAll, expect, test, vi } from 'vitest'
import { findRuns } from '../../src/store/ledger/runs.ts'
import type { Store } from '../../src/store/store.ts'
import { checkChain } from '../../src/store/upkeep/integrity.ts'
import { pruneLedger } from '../../src/store/upkeep/prune.ts'
import { ON_POSTGRES, openHome } from '../support/home.ts'
import { call } from './calls.ts'

const HOUR = 3_600_000
const START = Date.parse('2027-03-01T20:00:00Z')
const BATCHES = 180
const GAP = 17 * 60_000 + 1

const folder = mkdtempSync(join(tmpdir(), 'sablegw-test-'))
let store: Store
let records = []

const subjects = {
  key_id: fc.constantFrom('key_a', 'key_b', 'key_c'),
  server_id: fc.constantFrom('mcp_a', 'mcp_b'),
  tool: fc.constantFrom('echo', 'get-sum'),
  run_id: fc.constantFrom('r1', 'r2', undefined),
}

// Enough records for the sums to be folded twice, with more left over.
beforeAll(async () => {
  vi.useFakeTimers({ toFake: ['Date'] })
  store = await openHome(folder)
  const status = fc.constantFrom('ok', 'ok', 'tool_error', 'error', 'refused', 'flood')
  const deed = fc.record({ ...subjects, status, price: fc.nat(900) }, { noNullPrototype: true })
  const deeds = fc.sample(deed, { seed: 9, numRuns: BATCHES * 15 })
  for (let batch = 0; batch < BATCHES; batch++) {
    vi.setSystemTime(START + batch * GAP)
    const done = deeds.splice(0, 15).map(({ status, price, ...about }) => {
      if (batch >= 20 && batch < 60 && about.run_id === 'r2') about.run_id = 'early'
      const refusal = { kind: 'mcp_refusal', event: 'mcp_tool_blocked', code: 'policy_denied', reason: 'No.' } as const
      if (status === 'refused') return store.ledger.record({ ...refusal, ...about })
      if (status === 'flood') return store.ledger.record({ ...refusal, ...about, count: price + 1 })
      return call(store, { ...about, run_id: about.run_id ?? null, price }, { status, latencyMs: price % 50 })
    })
    await Promise.all(done)
  }
  records = await store.records.list({})
})
afterAll(async () => {
  vi.useRealTimers()
  await store.close()
  rmSync(folder, { recursive: true })
})

function matching({ since = 0, until = Infinity, ...about }) {
  return records.filter((record) => {
    const at = Date.parse(record.created_at)
    return at >= since && at < until && Object.entries(about).every(([name, id]) => !id || record[name] === id)
  })
}

function summed(by, filter) {
  const groups = new Map()
  for (const record of matching(filter)) {
    const step = { day: 24 * HOUR, hour: HOUR }[by]
    const group = step ? Math.floor(Date.parse(record.created_at) / step) * step : (record[by] ?? '')
    const row = groups.get(group) ?? { group, calls: 0, errors: 0, refusals: 0, cost_micro_usd: 0, latency_ms: 0 }
    groups.set(group, row)
    if (record.kind === 'mcp_refusal') row.refusals += record.count ?? 1
    else {
      row.calls += 1
      row.errors += Number(record.is_error)
      row.cost_micro_usd += record.cost_micro_usd
      row.latency_ms += record.latency_ms
    }
  }
  return [...groups.values()].sort((a, b) => (a.group < b.group ? -1 : 1))
}

const by = fc.constantFrom('key_id', 'server_id', 'tool', 'run_id', 'day', 'hour')
const wholeHour = fc.integer({ min: -2, max: 54 }).map((hours) => START + hours * HOUR)
const nearRecord = fc.tuple(fc.nat(BATCHES), fc.integer({ min: -1, max: 1 })).map(([n, off]) => START + n * GAP + off)
const filters = (time) =>
  fc
    .record({ ...subjects, since: time, until: time }, { requiredKeys: [] })
    .filter(({ since = 0, until = Infinity }) => since <= until)

const sumsMatch = (time) =>
  fc.assert(
    fc.asyncProperty(by, filters(time), async (by, filter) => {
      expect(await store.usage.sum(by, filter)).toEqual(summed(by, filter))
    }),
    { seed: 9, numRuns: 150 },
  )

test('usage equals the sum of the records, between any two moments', async () => {
  expect(records).toHaveLength(BATCHES * 15)
  await sumsMatch(fc.oneof(wholeHour, nearRecord))
  const inOneHour = { since: START + GAP, until: START + 3 * GAP }
  expect(await store.usage.sum('tool', inOneHour)).toEqual(summed('tool', inOneHour))
})

test('a list holds just the matching records, in either order', async () => {
  const property = fc.asyncProperty(filters(nearRecord), fc.boolean(), async (filter, newestFirst) => {
    const expected = matching(filter).map(({ seq }) => seq)
    const listed = await store.records.list({ filter, newestFirst, limit: 300 })
    expect(listed.map(({ seq }) => seq)).toEqual((newestFirst ? expected.reverse() : expected).slice(0, 300))
  })
  await fc.assert(property, { seed: 9, numRuns: 40 })
})

test('a run adds up its summed and its latest records, and is found between any two moments', async () => {
  const property = fc.asyncProperty(nearRecord, nearRecord, async (since, until) => {
    const expected = ['r1', 'r2', 'early'].flatMap((id) => {
      const times = matching({ run_id: id }).map(({ created_at }) => Date.parse(created_at))
      const [{ calls, refusals, cost_micro_usd }] = summed('run_id', { run_id: id })
      const run = { id, calls, refusals, cost_micro_usd, first_at: times[0], last_at: times.at(-1) }
      return run.last_at >= since && run.first_at < until ? run : []
    })
    expected.sort((a, b) => b.first_at - a.first_at || (a.id < b.id ? -1 : 1))
    expect(await findRuns(store, { since, until, limit: 5, offset: 0 })).toMatchObject(expected)
  })
  await fc.assert(property, { seed: 9, numRuns: 20 })
})

test('a prune gives space back and keeps the totals, and part of a pruned hour is refused', async () => {
  await store.db.scrub()
  const fileSize = () => statSync(store.home.storeFile, { throwIfNoEntry: false })?.size
  const size = fileSize()
  const before = START + 150 * GAP
  expect(await pruneLedger(store, { before, actor: 'test' }, () => {})).toMatchObject({
    count: 2250,
    through_seq: 2250,
  })
  if (!ON_POSTGRES) expect(fileSize()).toBeLessThan(size / 2)
  expect((await checkChain(store.db)).count).toBe(450 + 1)
  await sumsMatch(wholeHour)
  await expect(store.usage.report('day', { since: START + GAP }, { mustBeExact: true })).rejects.toThrow(
    /2027-03-01T20:00Z were pruned/,
  )
  expect(await store.usage.sum('day', { since: START + GAP })).toEqual(summed('day', { since: START }))
  const later = { since: before + 2 * HOUR }
  expect(await store.usage.sum('day', later)).toEqual(summed('day', later))
})
