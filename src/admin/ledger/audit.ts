import { setTimeout as sleep } from 'node:timers/promises'
import { type Cursor, writeCursor } from '../../store/ledger/chain-bounds.ts'
import type { Hold } from '../../store/ledger/holds.ts'
import { type RecordFilter, SUBJECTS } from '../../store/ledger/record-filter.ts'
import { parseRecord } from '../../store/ledger/records.ts'
import type { Store } from '../../store/store.ts'
import { type AuditEvent, auditEvents, callStart } from './audit-events.ts'
import { namesIn } from './names.ts'

const POLL_MS = 200

interface Bounds {
  after?: Cursor
  /** Ends the following, once all that is on record has been given. */
  stop?: AbortSignal
}

/** The events of the ledger in its order, in small batches. Following also shows calls in flight. */
export async function* auditTrail(
  store: Store,
  filter: RecordFilter,
  follow: boolean,
  { after, stop }: Bounds = {},
): AsyncGenerator<AuditEvent[]> {
  const started = new Set<string>()
  for (; ; await sleep(POLL_MS, undefined, { signal: stop }).catch(() => {})) {
    const isLastPass = !follow || stop?.aborted
    // Holds are read first, so a call that ends meanwhile is among the records below.
    const holds = follow ? (await store.ledger.openHolds()).filter((hold) => matches(hold, filter)) : []
    const inFlight = new Map(holds.map((hold) => [hold.call.request_id, hold]))
    const stretches = await store.records.between({ filter, after })
    for await (const rows of store.records.merge(stretches, filter)) {
      const names = await namesIn(store, rows)
      yield rows.map(parseRecord).flatMap((record) => {
        inFlight.delete(record.request_id)
        return auditEvents(record, names).slice(started.delete(record.request_id) ? 1 : 0)
      })
    }
    if (isLastPass) return
    after = writeCursor(stretches.map(({ last }) => last))
    const fresh = [...inFlight.values()].filter(({ call }) => !started.has(call.request_id))
    for (const { call } of fresh) started.add(call.request_id)
    const names = await namesIn(
      store,
      fresh.map(({ call }) => call),
    )
    if (fresh.length > 0) yield fresh.map(({ call, at }) => callStart(call, call, at, names))
  }
}

/** Whether the call's receipt is sure to match. Its status, its node and the time of its end are not known yet. */
function matches({ call, at }: Hold, filter: RecordFilter): boolean {
  const { since = 0, kind = 'mcp_call', until, status, node_id, delegated_ids } = filter
  if (call.kind !== 'mcp_call' || kind !== 'mcp_call' || at < since || (until ?? status ?? node_id) !== undefined)
    return false
  const asked = { ...call, key_id: delegated_ids?.includes(call.key_id) ? filter.key_id : call.key_id }
  return SUBJECTS.every((subject) => filter[subject] === undefined || filter[subject] === asked[subject])
}
