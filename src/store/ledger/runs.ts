/** The runs in the ledger: those of `sablegw run`, and any `sable_run_id` that a caller sent. */
import { type RawBuilder, sql } from 'kysely'
import type { LedgerEvent } from '../../receipts/record.ts'
import { among, type Database } from '../db/database.ts'
import { IDS_PER_CHAIN, type RunColumns, recordId } from '../db/schema.ts'
import { type ChainBounds, readChains, within } from './chain-bounds.ts'
import { contains } from './names.ts'
import { allOf, anyOf, type Condition, filterTerms, type UsageFilter } from './record-filter.ts'
import { IS_UNSUMMED, unsummedStretches } from './usage.ts'
import { FIGURES, RUN_COLUMNS, RUN_FIGURES, RUN_SUMS } from './usage-fold.ts'

export interface RunQuery extends Omit<UsageFilter, 'server_id' | 'tool'> {
  /** Part of a run's id, or of the name of its agent or key. */
  search?: string
  limit: number
  offset: number
}

type RunEvent = Extract<LedgerEvent, { kind: 'run' }>

export interface Run extends Record<(typeof RUN_SUMS)[number], number> {
  id: string
  /** The earliest first. */
  key_ids: string[]
  first_at: number
  last_at: number
  /** Whether the records of its start and end were ever made, as they are under `sablegw run`. */
  has_started: boolean
  has_finished: boolean
  /** Absent until it ends, and after a prune. */
  finish: RunEvent | undefined
  /** How much of it a prune has removed. */
  pruned: 'none' | 'some' | 'all'
}

/** Like rows of `runs`, from the records that it does not count yet. */
function recentParts(chains: ChainBounds[]): RawBuilder<unknown> {
  const key = sql.raw('run_id, key_id, person_id, chain_id')
  return sql`recent AS (
    SELECT ${key}, ${sql.raw(RUN_FIGURES)} FROM (
      SELECT records.id / ${sql.lit(IDS_PER_CHAIN)} AS chain_id, ${FIGURES} FROM records
      WHERE ${anyOf(unsummedStretches(chains).map(within))} AND run_id <> '' AND ${IS_UNSUMMED}
    ) AS fresh GROUP BY ${key}
  )`
}

/** One row for each run, key and chain. */
const parts = (columns: string, where: Condition): RawBuilder<unknown> =>
  sql`SELECT ${sql.raw(columns)} FROM runs WHERE ${where} UNION ALL SELECT ${sql.raw(columns)} FROM recent WHERE ${where}`

/** The runs that have a record between two times, the latest to start first. */
export async function findRuns({ db }: { db: Database }, query: RunQuery): Promise<Run[]> {
  const { search, since = 0, until = Number.MAX_SAFE_INTEGER, limit, offset, ...subjects } = query
  const chains = await readChains(db)
  const terms = filterTerms(db, subjects)
  if (search) {
    terms.push(
      anyOf([contains('run_id', search), sql`key_id IN (SELECT id FROM key_names WHERE ${contains('name', search)})`]),
    )
  }
  const matching = allOf(terms)
  const isRecent: Condition = sql`run_id IN (SELECT run_id FROM recent)`
  // The runs that are wholly summed are walked by their index, each found by its earliest row.
  const page = await sql<{ run_id: string }>`
    WITH ${recentParts(chains)}
    SELECT * FROM (
      SELECT DISTINCT run_id, first_at AS started FROM runs AS earliest
      WHERE ${matching} AND NOT ${isRecent} AND first_at < ${until} AND first_at = (
        SELECT min(first_at) FROM runs WHERE run_id = earliest.run_id AND ${matching}
        GROUP BY run_id HAVING max(last_at) >= ${since}
      ) ORDER BY started DESC, run_id LIMIT ${offset + limit}
    ) AS summed
    UNION ALL
    SELECT run_id, min(first_at) FROM (${parts('run_id, first_at, last_at', allOf([matching, isRecent]))}) AS parts
    GROUP BY run_id HAVING max(last_at) >= ${since} AND min(first_at) < ${until}
    ORDER BY started DESC, run_id LIMIT ${limit} OFFSET ${offset}`.execute(db.slow)
  const ids = page.rows.map(({ run_id }) => run_id)
  if (ids.length === 0) return []

  const own = allOf([among(db, 'run_id', ids), ...filterTerms(db, { person_id: subjects.person_id })])
  const select = parts(`run_id, key_id, chain_id, ${RUN_COLUMNS}`, own)
  const { rows } = await sql<RunColumns>`WITH ${recentParts(chains)} ${select} ORDER BY first_at, first_seq`.execute(
    db.slow,
  )
  const finishes = await readFinishes(db, rows)
  const byRun = new Map(ids.map((id) => [id, [] as RunColumns[]]))
  for (const row of rows) byRun.get(row.run_id)?.push(row)
  return [...byRun].map(([id, rows]) => ({ id, ...addUp(rows, chains), finish: finishes.get(id) }))
}

async function readFinishes(db: Database, rows: RunColumns[]): Promise<Map<string | null, RunEvent>> {
  const ids = rows.flatMap(({ chain_id, finished_seq }) =>
    finished_seq === null ? [] : recordId(chain_id, finished_seq),
  )
  if (ids.length === 0) return new Map()
  const found = await db.slow.selectFrom('records').select(['run_id', 'detail']).where('id', 'in', ids).execute()
  return new Map(found.map(({ run_id, detail }) => [run_id, JSON.parse(detail as string)]))
}

function addUp(rows: RunColumns[], chains: ChainBounds[]): Omit<Run, 'id' | 'finish'> {
  const isPruned = (row: RunColumns, end: 'first_seq' | 'last_seq'): boolean =>
    row[end] < (chains.find(({ id }) => id === row.chain_id)?.first ?? 0)
  const sums = RUN_SUMS.map((sum) => [sum, rows.reduce((total, row) => total + row[sum], 0)])
  return {
    ...(Object.fromEntries(sums) as Record<(typeof RUN_SUMS)[number], number>),
    key_ids: [...new Set(rows.map(({ key_id }) => key_id))].filter(Boolean),
    first_at: (rows[0] as RunColumns).first_at,
    last_at: rows.reduce((latest, { last_at }) => Math.max(latest, last_at), 0),
    has_started: rows.some(({ started_seq }) => started_seq !== null),
    has_finished: rows.some(({ finished_seq }) => finished_seq !== null),
    pruned: rows.every((row) => isPruned(row, 'last_seq'))
      ? 'all'
      : rows.some((row) => isPruned(row, 'first_seq'))
        ? 'some'
        : 'none',
  }
}
