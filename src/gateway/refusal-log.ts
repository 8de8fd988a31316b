import { HOUR_MS, MINUTE_MS } from '../policy/periods.ts'
import type { Refusal } from '../policy/refusal.ts'
import type { LedgerEvent } from '../receipts/record.ts'
import type { Ledger } from '../store/ledger/ledger.ts'
import type { RuleSet } from '../store/ledger/rule-sets.ts'
import type { Agent } from './keys/agent.ts'

type RefusalRecord = Extract<LedgerEvent, { kind: 'mcp_refusal' }>
export type RefusalEvent = Omit<RefusalRecord, 'kind' | 'key_id'>

export const FREE_RECORDS_PER_MINUTE = 600
/** A crash loses the counts of this long at most. */
const COUNT_EVERY_MS = 3000
/** So many keys and runs of one root key are counted apart at a time. The rest count under the root key. */
const MAX_COUNTS = 4
/** Usage is summed by tool and run for good, so a caller may not make up these names without end. */
const NEW_NAME_BYTES_PER_HOUR = 32_768

const FLOOD = {
  kind: 'mcp_refusal',
  event: 'mcp_request_blocked',
  code: 'refusal_flood',
  reason: `More than ${FREE_RECORDS_PER_MINUTE} refusals in a minute; the rest are only counted.`,
} as const

/** What the keys under one root key have added lately. */
class Recent {
  minute = { since: 0, records: 0, endedKeys: new Set<string>() }
  hour = { since: 0, names: new Set<string>(), bytes: 0 }
  counts = new Map<string, RefusalRecord & { count: number }>()
  countingSince = 0

  thisMinute(now: number): Recent['minute'] {
    if (!isWithin(MINUTE_MS, this.minute.since, now)) this.minute = { since: now, records: 0, endedKeys: new Set() }
    return this.minute
  }

  /** The name, unless there have been too many new ones. */
  named(name: string | undefined, now: number): string | undefined {
    if (!isWithin(HOUR_MS, this.hour.since, now)) this.hour = { since: now, names: new Set(), bytes: 0 }
    if (name === undefined || this.hour.names.has(name)) return name
    this.hour.bytes += Buffer.byteLength(name)
    if (this.hour.bytes > NEW_NAME_BYTES_PER_HOUR) return undefined
    this.hour.names.add(name)
    return name
  }
}

/** A clock that was set back starts a new stretch too. */
const isWithin = (length: number, since: number, now: number): boolean => now >= since && now - since < length

/** Records refusals one by one, up to a point: past it they are counted, in a record every few seconds. */
export class RefusalLog {
  readonly #ledger: Ledger
  readonly #byRoot = new Map<string, Recent>()

  constructor(ledger: Ledger) {
    this.#ledger = ledger
  }

  /** Whether a key may add one more record that costs it nothing. Its refusals draw on the same allowance. */
  admits(agent: Agent): boolean {
    return ++this.#recent(agent).thisMinute(Date.now()).records <= FREE_RECORDS_PER_MINUTE
  }

  /** A name of the caller's choosing as such a record may bear it. */
  named(agent: Agent, name: string | undefined): string | undefined {
    return this.#recent(agent).named(name, Date.now())
  }

  /** Never rejects: a refusal stands whether or not it could be written. */
  async record(agent: Agent, event: RefusalEvent, ruleSet?: RuleSet): Promise<void> {
    const { key, runId } = agent
    const subjects = {
      key_id: key.id,
      person_id: agent.personId,
      run_id: runId ?? this.named(agent, event.run_id),
    }
    if (!this.admits(agent)) return this.#count(agent, subjects)
    const tool = this.named(agent, event.tool)
    const policy = ruleSet && JSON.parse(ruleSet.policy)
    await this.#ledger.record({ ...event, kind: 'mcp_refusal', ...subjects, tool, policy }, { ruleSet }).catch(() => {})
  }

  /** Shows that a key which has ended is still in use. Nobody can stop its holder, so once a minute is enough. */
  async recordEnded(agent: Agent, { code, message }: Refusal): Promise<void> {
    const { endedKeys } = this.#recent(agent).thisMinute(Date.now())
    if (endedKeys.has(agent.key.id)) return
    endedKeys.add(agent.key.id)
    await this.record(agent, { event: 'mcp_request_blocked', code, reason: message })
  }

  /** Writes the counts that are due by `now`. */
  async flush(now: number): Promise<void> {
    const writes: Promise<void>[] = []
    for (const [rootId, recent] of this.#byRoot) {
      if (isWithin(COUNT_EVERY_MS, recent.countingSince, now)) continue
      for (const record of recent.counts.values()) writes.push(this.#ledger.record(record))
      recent.counts.clear()
      if (!isWithin(HOUR_MS, recent.minute.since, now)) this.#byRoot.delete(rootId)
    }
    await Promise.allSettled(writes)
  }

  #count(agent: Agent, own: Pick<RefusalRecord, 'key_id' | 'person_id' | 'run_id'>): void {
    const recent = this.#recent(agent)
    const { counts } = recent
    if (counts.size === 0) recent.countingSince = Date.now()
    const nameOf = ({ key_id, run_id }: typeof own): string => `${key_id} ${run_id ?? ''}`
    const isApart = counts.size < MAX_COUNTS || counts.has(nameOf(own))
    const subjects = isApart ? own : { ...own, key_id: agent.key.root_id, run_id: agent.runId }
    const record = counts.get(nameOf(subjects)) ?? { ...FLOOD, ...subjects, count: 0 }
    record.count++
    counts.set(nameOf(subjects), record)
  }

  #recent({ key }: Agent): Recent {
    const recent = this.#byRoot.get(key.root_id) ?? new Recent()
    this.#byRoot.set(key.root_id, recent)
    return recent
  }
}
