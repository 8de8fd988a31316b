import { setImmediate as nextTurn } from 'node:timers/promises'
import { sql } from 'kysely'
import { Problem } from '../../problem.ts'
import type { LedgerRecord } from '../../receipts/record.ts'
import type { Database } from '../db/database.ts'
import { recordId } from '../db/schema.ts'
import { timeOfRequest } from '../ids.ts'
import {
  type ChainBounds,
  type Cursor,
  readChains,
  readCursor,
  type Stretch,
  wholeChain,
  within,
  writeCursor,
} from './chain-bounds.ts'
import { allOf, type Condition, filterTerms, type RecordFilter } from './record-filter.ts'
import { type RecordRow, recordText, toRecordRow } from './record-rows.ts'
import type { Usage } from './usage.ts'

interface Order {
  newestFirst?: boolean
  limit?: number
}

export interface RecordQuery extends Order {
  filter?: RecordFilter
  /** Both are exclusive. */
  after?: Cursor
  before?: Cursor
}

export interface RecordPage {
  records: LedgerRecord[]
  /** Where the next page starts, if there is one: its `before` when the newest come first, else its `after`. */
  next: Cursor | undefined
  /** The place after the newest record. */
  end: Cursor
}

/** A gateway answers calls between steps, so a step reads a bounded stretch of the ledger. */
const SEQS_PER_STEP = 20_000
const ROWS_PER_STEP = 256

const COLUMNS = `id kind status at key_id server_id tool run_id cost_micro_usd latency_ms request_id signature detail
  args_fp args_len result_fp result_len prev person_id extras`.split(/\s+/)

/** A row comes as one JSON text, which is read, and passed between threads, twice as fast as a driver's object. */
function selectAsJson({ slow, engine }: Database) {
  const json = sql.raw<string>(`CAST(${engine === 'sqlite' ? 'json_object' : 'json_build_object'}(
    ${COLUMNS.map((column) => `'${column}', ${column}`)},
    'signer', (SELECT public_key FROM signers WHERE signers.id = signer_id),
    'policy', (SELECT policy FROM rule_sets WHERE rule_sets.id = rule_set_id)
  ) AS TEXT)`)
  return slow.selectFrom('records').select(json.as('json'))
}

export const parseRecord = (row: RecordRow): LedgerRecord => JSON.parse(recordText(row))

/** Reads the chains. It syncs before it hands out a record, since one that a power cut took back would be a fork. */
export class Records {
  readonly #db: Database
  readonly #usage: Usage

  constructor(db: Database, usage: Usage) {
    this.#db = db
    this.#usage = usage
  }

  /** Records appended after this are left out of any stretch of what it returns. */
  async chains(nodeId?: string): Promise<ChainBounds[]> {
    const chains = await readChains(this.#db, nodeId)
    await this.#db.sync()
    return chains
  }

  /** The place after the newest record. */
  async end(): Promise<Cursor> {
    return writeCursor((await readChains(this.#db)).map(({ last }) => last))
  }

  /** Finds a record by its `request_id`, its `seq`, or `NODE:SEQ`. */
  async find(ref: string): Promise<LedgerRecord | undefined> {
    const time = timeOfRequest(ref)
    if (time !== undefined) return this.#findRequest(ref, time)
    const [, nodeId, digits] = /^(?:(.+):)?(\d{1,15})$/.exec(ref) ?? []
    if (digits === undefined) return undefined
    const seq = Number(digits)
    const [chain, other] = (await this.chains(nodeId)).filter(({ first, last }) => seq >= first && seq <= last)
    if (other)
      throw new Problem('conflict', `Several nodes have a record ${seq}; name one, as in "${other.node_id}:${seq}".`)
    const row = chain && (await this.first({ chain, first: seq, last: seq }))
    return row && parseRecord(row)
  }

  /** The rules that a record's `policy.sha256` stands for. */
  async rules(sha256: string): Promise<unknown> {
    const row = await this.#db.query
      .selectFrom('rule_sets')
      .select('rules')
      .where('sha256', '=', sha256)
      .executeTakeFirst()
    return JSON.parse(row?.rules ?? 'null')
  }

  async list(query: RecordQuery): Promise<LedgerRecord[]> {
    return (await this.page(query)).records
  }

  async page(query: RecordQuery): Promise<RecordPage> {
    const { filter = {}, newestFirst, limit = Number.POSITIVE_INFINITY } = query
    const stretches = await this.between(query)
    const rows: RecordRow[] = []
    for await (const step of this.merge(stretches, filter, { newestFirst, limit: limit + 1 })) rows.push(...step)
    const shown = rows.slice(0, limit)
    const reached = ({ chain, first, last }: Stretch): number =>
      shown.findLast(({ node_id }) => node_id === chain.node_id)?.seq ?? (newestFirst ? last + 1 : first - 1)
    return {
      records: shown.map(parseRecord),
      next: rows.length > limit ? writeCursor(stretches.map(reached)) : undefined,
      end: writeCursor(stretches.map(({ chain }) => chain.last)),
    }
  }

  /** One stretch for each chain, which may be empty. */
  async between({ filter, after, before }: RecordQuery): Promise<Stretch[]> {
    const chains = await this.chains(filter?.node_id)
    const [low, high] = [after, before].map((cursor) => (cursor === undefined ? [] : readCursor(cursor, chains)))
    return chains.map((chain, index) => ({
      chain,
      first: Math.max(chain.first, (low?.[index] ?? 0) + 1),
      last: Math.min(chain.last, (high?.[index] ?? Number.POSITIVE_INFINITY) - 1),
    }))
  }

  /** The matching records of several chains in small batches, by time, and each chain's in their own order. */
  async *merge(stretches: Stretch[], filter: RecordFilter, order: Order = {}): AsyncGenerator<RecordRow[]> {
    const narrowed = await this.#narrow(stretches, filter)
    let sources = narrowed.map((parts) => ({ steps: this.#read(parts, filter, order), rows: [] as RecordRow[] }))
    const direction = order.newestFirst ? -1 : 1
    for (let wanted = order.limit ?? Number.POSITIVE_INFINITY; wanted > 0; ) {
      for (const source of sources) if (source.rows.length === 0) source.rows = (await source.steps.next()).value ?? []
      sources = sources.filter(({ rows }) => rows.length > 0)
      if (sources.length === 0) return
      const heads = sources.map(({ rows }) => rows)
      const step: RecordRow[] = []
      for (let taken = heads[0] as RecordRow[]; taken.length > 0 && wanted > 0; wanted--) {
        taken = heads.reduce((a, b) => (direction * ((b[0] as RecordRow).at - (a[0] as RecordRow).at) < 0 ? b : a))
        step.push(taken.shift() as RecordRow)
      }
      yield step
    }
  }

  /** The matching records of one stretch, in small batches. */
  async *scan(stretch: Stretch, filter: RecordFilter = {}, order: Order = {}): AsyncGenerator<RecordRow[]> {
    const [parts = []] = await this.#narrow([stretch], filter)
    yield* this.#read(parts, filter, order)
  }

  async first(stretch: Stretch, filter: RecordFilter = {}, newestFirst = false): Promise<RecordRow | undefined> {
    return (await this.scan(stretch, filter, { newestFirst, limit: 1 }).next()).value?.[0]
  }

  /** The parts of each stretch that can hold a match: where the sums have one, and what they do not count yet. */
  async #narrow(stretches: Stretch[], filter: RecordFilter): Promise<Stretch[][]> {
    const isShort = stretches.every(({ first, last }) => last - first < SEQS_PER_STEP / 10)
    if (isShort || filterTerms(this.#db, filter).length === 0) return stretches.map((stretch) => [stretch])
    const summed = await this.#usage.stretches(
      stretches.map(({ chain }) => chain),
      filter,
    )
    return stretches.map(({ chain, first, last }) => {
      const found = summed.find((stretch) => stretch.chain === chain) ?? { first: 1, last: 0 }
      return [
        { chain, first: Math.max(first, found.first), last: Math.min(last, found.last, chain.summed_through) },
        { chain, first: Math.max(first, chain.summed_through + 1), last },
      ]
    })
  }

  async *#read(parts: Stretch[], filter: RecordFilter, { newestFirst, limit }: Order): AsyncGenerator<RecordRow[]> {
    const matching = selectAsJson(this.#db)
      .where(this.#condition(filter))
      .orderBy('records.id', newestFirst ? 'desc' : 'asc')
    let wanted = limit ?? Number.POSITIVE_INFINITY
    for (let { chain, first, last } of newestFirst ? parts.toReversed() : parts) {
      for (; first <= last && wanted > 0; await nextTurn()) {
        const from = newestFirst ? Math.max(first, last - SEQS_PER_STEP) : first
        const to = newestFirst ? last : Math.min(last, first + SEQS_PER_STEP)
        const most = Math.min(wanted, ROWS_PER_STEP)
        const selected = await matching
          .where(within({ chain, first: from, last: to }))
          .limit(most)
          .execute()
        const rows = selected.map(({ json }) => toRecordRow(JSON.parse(json), chain.node_id))
        const stoppedAt = rows[most - 1]?.seq
        if (newestFirst) last = (stoppedAt ?? from) - 1
        else first = (stoppedAt ?? to) + 1
        wanted -= rows.length
        if (rows.length > 0) yield rows
      }
    }
  }

  #condition(filter: RecordFilter): Condition {
    const { kind = 'mcp_call', status = 'ok' } = filter
    const terms = filterTerms(this.#db, filter)
    for (const column of ['request_id', 'kind', 'status'] as const) {
      if (filter[column] !== undefined) terms.push(sql`${sql.ref(column)} = ${filter[column]}`)
    }
    // In the words of the index that holds just these.
    if (status !== 'ok' || (kind !== 'mcp_call' && kind !== 'mcp_read')) terms.push(sql`status IS DISTINCT FROM 'ok'`)
    return allOf(terms)
  }

  /** A record is nearly always soon after the time in its id. After a long call or a wrong clock it may be anywhere. */
  async #findRequest(request_id: string, time: number): Promise<LedgerRecord | undefined> {
    const wholes = (await this.chains()).map(wholeChain)
    const likely: Stretch[] = []
    for (const whole of wholes) {
      const first = await this.#firstAt(whole, time)
      likely.push({ ...whole, first, last: Math.min(whole.last, first + SEQS_PER_STEP) })
    }
    for (const stretch of [...likely, ...wholes]) {
      const row = await this.first(stretch, { request_id })
      if (row) return parseRecord(row)
    }
    return undefined
  }

  async #firstAt({ chain, first, last }: Stretch, time: number): Promise<number> {
    const times = this.#db.query.selectFrom('records').select('at')
    while (first < last) {
      const middle = Math.floor((first + last) / 2)
      const row = await times.where('id', '=', recordId(chain.id, middle)).executeTakeFirst()
      if ((row?.at ?? 0) < time) first = middle + 1
      else last = middle
    }
    return first
  }
}
