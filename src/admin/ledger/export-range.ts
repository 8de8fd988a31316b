import type { ExportHeader } from '../../receipts/record.ts'
import type { ChainBounds, Stretch } from '../../store/ledger/chain-bounds.ts'
import type { UsageFilter } from '../../store/ledger/record-filter.ts'
import type { RecordRow } from '../../store/ledger/record-rows.ts'
import { parseRecord } from '../../store/ledger/records.ts'
import type { Store } from '../../store/store.ts'

/** Only a wrong clock puts records of other dates among those of a range. Past this many, the export claims no proof. */
const MAX_OUTSIDE = 10_000

/** What shows that an export holds every record of a date range: the last one before, the first after, and any between. */
export async function proveRange(
  { records }: Store,
  chain: ChainBounds,
  { since, until }: UsageFilter,
  { first_seq, last_seq }: Pick<ExportHeader, 'first_seq' | 'last_seq'>,
): Promise<ExportHeader['range']> {
  const stretch = (first: number, last: number): Stretch => ({ chain, first, last })
  const after =
    until === undefined
      ? undefined
      : await records.first(stretch((last_seq ?? chain.pruned_through) + 1, chain.last), { since: until })
  const end = after?.seq ?? chain.last
  const before =
    since === undefined
      ? undefined
      : await records.first(stretch(chain.first, first_seq ?? end), { until: since }, true)
  const around = stretch(before?.seq ?? chain.first, end)

  const outside: RecordRow[] = []
  for (const filter of [since !== undefined && { until: since }, until !== undefined && { since: until }]) {
    if (filter) for await (const rows of records.scan(around, filter, { limit: MAX_OUTSIDE + 1 })) outside.push(...rows)
  }
  if (outside.length > MAX_OUTSIDE) return undefined
  const prune =
    before || chain.first === 1
      ? undefined
      : await records.first(stretch(chain.first, chain.last), { kind: 'prune' }, true)
  return { outside: outside.sort((a, b) => a.seq - b.seq).map(parseRecord), prune: prune && parseRecord(prune) }
}
