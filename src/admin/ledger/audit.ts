import { setTimeout as sleep } from 'node:timers/promises'
import type { LedgerRecord } from '../../receipts/record.ts'
import type { Hold } from '../../store/ledger/holds.ts'
import type { RecordFilter } from '../../store/ledger/records.ts'
import type { Store } from '../../store/store.ts'
import { type AuditEvent, auditEvents, callStart } from './audit-events.ts'
import { namesIn } from './names.ts'

const POLL_MS = 200

interface Stretch {
  /** The `seq` to start after. */
  after?: number
  /** Ends the following, once all that is on record has been given. */
  stop?: AbortSignal
}

/** The events of the ledger in its order, in small batches. Following also shows calls in flight. */
export async function* auditTrail(
  store: Store,
  filter: RecordFilter,
  follow: boolean,
  { after = 0, stop }: Stretch = {},
): AsyncGenerator<AuditEvent[]> {
  const started = new Set<string>()
  for (; ; await sleep(POLL_MS, undefined, { signal: stop }).catch(() => {})) {
    const isLastPass = !follow || stop?.aborted
    // Holds are read first, so a call that ends meanwhile is among the records below.
    const holds = follow ? (await store.ledger.openHolds()).filter((hold) => matches(hold, filter)) : []
    const inFlight = new Map(holds.map((hold) => [hold.call.request_id, hold]))
    const { last } = await store.records.bounds()
    for await (const step of store.records.scan({ filter, after, before: last + 1 })) {
      const records = step.map(({ text }): LedgerRecord => JSON.parse(text))
      const names = await namesIn(store, records)
      yield records.flatMap((record) => {
        inFlight.delete(record.request_id)
        return auditEvents(record, names).slice(started.delete(record.request_id) ? 1 : 0)
      })
    }
    if (isLastPass) return
    after = last
    const fresh = [...inFlight.values()].filter(({ call }) => !started.has(call.request_id))
    for (const { call } of fresh) started.add(call.request_id)
    const names = await namesIn(
      store,
      fresh.map(({ call }) => call),
    )
    if (fresh.length > 0) yield fresh.map(({ call, at }) => callStart(call, at, names))
  }
}

/** Whether the call's receipt is sure to match. Its status and the time of its end are not known yet. */
function matches({ call, at }: Hold, { since = 0, until, status, ...subjects }: RecordFilter): boolean {
  if (call.kind !== 'mcp_call' || at < since || until !== undefined || status !== undefined) return false
  return Object.entries(subjects).every(([name, value]) => value === undefined || value === call[name as 'tool'])
}
