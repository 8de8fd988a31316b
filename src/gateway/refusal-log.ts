import { MINUTE_MS } from '../policy/periods.ts'
import type { LedgerEvent } from '../receipts/record.ts'
import type { Ledger } from '../store/ledger/ledger.ts'
import type { Agent } from './keys/agent.ts'

export type RefusalEvent = Omit<Extract<LedgerEvent, { kind: 'mcp_refusal' }>, 'kind' | 'key_id'>

const RECORDED_PER_MINUTE = 600

/** Records refusals one by one, up to a point: past it, a flood is one record a minute with its count. */
export class RefusalLog {
  readonly #ledger: Ledger
  readonly #minutes = new Map<string, { since: number; count: number; runId: string | undefined }>()

  constructor(ledger: Ledger) {
    this.#ledger = ledger
  }

  /** Never rejects: a refusal stands whether or not it could be written. */
  async record({ key, runId }: Agent, event: RefusalEvent): Promise<void> {
    const minute = this.#minutes.get(key.root_id) ?? { since: Date.now(), count: 0, runId }
    this.#minutes.set(key.root_id, minute)
    if (++minute.count > RECORDED_PER_MINUTE) return
    await this.#ledger
      .record({ ...event, kind: 'mcp_refusal', key_id: key.id, run_id: runId ?? event.run_id })
      .catch(() => {})
  }

  /** Writes the counts of the minutes that have ended by `now`. */
  async flush(now: number): Promise<void> {
    const writes: Promise<void>[] = []
    for (const [key_id, minute] of this.#minutes) {
      if (now - minute.since < MINUTE_MS) continue
      this.#minutes.delete(key_id)
      const count = minute.count - RECORDED_PER_MINUTE
      const reason = `More than ${RECORDED_PER_MINUTE} refusals in a minute; the rest are only counted.`
      const event = {
        event: 'mcp_request_blocked' as const,
        code: 'refusal_flood',
        reason,
        count,
        run_id: minute.runId,
      }
      if (count > 0) writes.push(this.#ledger.record({ kind: 'mcp_refusal', key_id, ...event }))
    }
    await Promise.allSettled(writes)
  }
}
