import { setImmediate as nextTurn } from 'node:timers/promises'
import type { LedgerRecord } from '../../receipts/record.ts'
import type { Database } from '../db/database.ts'
import { timeOfRequest } from '../ids.ts'
import { parseRow, recordText, SELECT_RECORDS } from './record-rows.ts'
import { filterTerms, type Usage, type UsageFilter } from './usage.ts'

export interface RecordFilter extends UsageFilter {
  request_id?: string
  kind?: string
  /** A call's or read's status, or a refusal's code. */
  status?: string
}

export interface RecordQuery {
  filter?: RecordFilter
  /** Exclusive bounds on `seq`. */
  after?: number
  before?: number
  newestFirst?: boolean
  limit?: number
}

export interface StoredRecord {
  seq: number
  /** The record in canonical form, with its signature. */
  text: string
}

/** A gateway answers calls between steps, so a step reads a bounded stretch of the ledger. */
const SEQS_PER_STEP = 20_000
const ROWS_PER_STEP = 128

/** Rows that a prune has yet to delete are no part of the ledger. */
const SELECT_BOUNDS = `
  SELECT
    ifnull((SELECT min(seq) FROM records WHERE seq > ifnull((SELECT value + 0 FROM settings WHERE name = 'pruned_through'), 0)), 0) AS first,
    ifnull((SELECT max(seq) FROM records), 0) AS last`

/** Reads the chain. It syncs before it hands out a record, since one that a power cut took back would be a fork. */
export class Records {
  readonly #db: Database
  readonly #usage: Usage

  constructor(db: Database, usage: Usage) {
    this.#db = db
    this.#usage = usage
  }

  /** The first and last `seq` in the store; 0 when it is empty. */
  bounds(): { first: number; last: number } {
    return this.#db.sql(SELECT_BOUNDS).get() as { first: number; last: number }
  }

  /** The place after the newest record. */
  async end(): Promise<number> {
    return this.bounds().last
  }

  /** Finds a record by its `request_id` or its `seq`. */
  async find(ref: string): Promise<LedgerRecord | undefined> {
    const time = timeOfRequest(ref)
    if (time === undefined) {
      return /^\d{1,15}$/.test(ref)
        ? (await this.list({ after: Number(ref) - 1, before: Number(ref) + 1 }))[0]
        : undefined
    }
    const query = { filter: { request_id: ref }, limit: 1 }
    const seq = this.#firstAt(time)
    // It lies before that only if the clock was set back.
    const [later] = await this.list({ ...query, after: seq - 1 })
    return later ?? (await this.list({ ...query, before: seq, newestFirst: true }))[0]
  }

  /** The rules that a receipt's `policy.sha256` stands for. */
  rules(sha256: string): unknown {
    return JSON.parse(this.#db.value<string>('SELECT rules FROM rule_sets WHERE sha256 = ?', sha256) ?? 'null')
  }

  async list(query: RecordQuery): Promise<LedgerRecord[]> {
    const records: LedgerRecord[] = []
    for await (const step of this.scan(query)) for (const { text } of step) records.push(JSON.parse(text))
    return records
  }

  /** Yields the matching records in small batches. Records appended after it starts are left out. */
  async *scan({ filter = {}, after = 0, before, newestFirst, limit }: RecordQuery): AsyncGenerator<StoredRecord[]> {
    const bounds = this.bounds()
    let low = Math.max(bounds.first, after + 1)
    let high = Math.min(bounds.last, (before ?? Number.POSITIVE_INFINITY) - 1)
    if (low <= high) await this.#db.sync()
    if (high - low > SEQS_PER_STEP && filterTerms(filter).length > 0) {
      const span = this.#usage.span(filter)
      if (!span) return
      low = Math.max(low, span.first)
      high = Math.min(high, span.last)
    }
    const [sql, params] = selectMatching(filter, newestFirst)
    for (let wanted = limit ?? Number.POSITIVE_INFINITY; low <= high && wanted > 0; await nextTurn()) {
      const from = newestFirst ? Math.max(low, high - SEQS_PER_STEP) : low
      const to = newestFirst ? high : Math.min(high, low + SEQS_PER_STEP)
      const most = Math.min(wanted, ROWS_PER_STEP)
      const rows = this.#db
        .sql(sql)
        .all(from, to, ...params, most)
        .map(parseRow)
      const stoppedAt = rows[most - 1]?.seq
      if (newestFirst) high = (stoppedAt ?? from) - 1
      else low = (stoppedAt ?? to) + 1
      wanted -= rows.length
      if (rows.length > 0) yield rows.map((row) => ({ seq: row.seq, text: recordText(row) }))
    }
  }

  #firstAt(time: number): number {
    let { first, last } = this.bounds()
    while (first < last) {
      const middle = Math.floor((first + last) / 2)
      if ((this.#db.value<number>('SELECT at FROM records WHERE seq = ?', middle) ?? 0) < time) first = middle + 1
      else last = middle
    }
    return first
  }
}

function selectMatching(filter: RecordFilter, newestFirst = false): [string, (string | number)[]] {
  const { request_id, kind, status } = filter
  const terms = filterTerms(filter)
  if (request_id !== undefined) terms.push(['request_id = ?', request_id])
  if (kind !== undefined) terms.push(['kind = ?', kind])
  if (status !== undefined) terms.push(['status = ?', status])
  const unusual = (status ?? 'ok') !== 'ok' || !['mcp_call', 'mcp_read'].includes(kind ?? 'mcp_call')
  const source = unusual ? "INDEXED BY unusual_records WHERE status IS NOT 'ok' AND" : 'WHERE'
  const where = ['seq BETWEEN ? AND ?', ...terms.map(([term]) => term)].join(' AND ')
  const sql = `${SELECT_RECORDS} ${source} ${where} ORDER BY seq ${newestFirst ? 'DESC' : 'ASC'} LIMIT ?`
  return [sql, terms.map(([, param]) => param)]
}
