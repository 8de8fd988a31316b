import { setImmediate as nextTurn } from 'node:timers/promises'
import { HOUR_MS } from '../../policy/periods.ts'
import { Problem } from '../../problem.ts'
import type { Store } from '../store.ts'
import { isoTime } from './record-rows.ts'
import { SUMS, type UsageFilter, type UsageGroup, type UsageRow } from './usage.ts'

/** A gateway answers calls between steps. */
const SEQS_PER_STEP = 5000

export function addUp(group: UsageRow['group'], rows: UsageRow[]): UsageRow {
  const total = { group, calls: 0, errors: 0, refusals: 0, cost_micro_usd: 0, latency_ms: 0 }
  for (const row of rows) for (const sum of SUMS) total[sum] += row[sum]
  return total
}

/** Usage between any two moments. Whole hours come from the sums, and the part of an hour at each end from records. */
export async function sumExactly(store: Store, by: UsageGroup, filter: UsageFilter): Promise<UsageRow[]> {
  const since = filter.since === undefined ? undefined : Math.ceil(filter.since / HOUR_MS) * HOUR_MS
  const until = filter.until === undefined ? undefined : Math.floor(filter.until / HOUR_MS) * HOUR_MS
  const inOneHour = since !== undefined && until !== undefined && since > until
  const wholeHours = inOneHour ? [] : store.usage.sum(by, { ...filter, since, until })
  const ends = inOneHour
    ? [filter]
    : [
        { ...filter, until: since },
        { ...filter, since: until },
      ].filter((end, index) => (index === 0 ? since : until) !== undefined && end.since !== end.until)

  const groups = new Map(wholeHours.map((row) => [row.group, row]))
  for (const end of ends) {
    for await (const rows of partOfHour(store, by, end)) {
      for (const row of rows) groups.set(row.group, addUp(row.group, [row, groups.get(row.group) ?? addUp('', [])]))
    }
  }
  return [...groups.values()].sort((a, b) => (a.group < b.group ? -1 : 1))
}

async function* partOfHour(store: Store, by: UsageGroup, filter: UsageFilter): AsyncGenerator<UsageRow[]> {
  const span = store.usage.span(filter)
  for (let from = span?.first ?? 1; from <= (span?.last ?? 0); from += SEQS_PER_STEP, await nextTurn()) {
    if (from < store.records.bounds().first) {
      const hour = `${isoTime(filter.since as number).slice(0, 13)}:00Z`
      throw new Problem('invalid_input', `Records of the hour from ${hour} were pruned; give a whole hour or a date.`)
    }
    yield store.usage.sumRecords(by, filter, from, from + SEQS_PER_STEP - 1)
  }
}
