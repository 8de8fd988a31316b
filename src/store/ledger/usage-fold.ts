/** Adds records to the stored sums. Doing that in bulk costs a fraction of updating the sums on every call. */
import { type CompiledQuery, type Kysely, type RawBuilder, sql } from 'kysely'
import { DAY_MS, HOUR_MS } from '../../policy/periods.ts'
import { IDS_PER_CHAIN, recordId, type Schema } from '../db/schema.ts'
import { SUBJECTS, type Subject } from './record-filter.ts'

export interface Grain {
  id: number
  step: number
  subjects: readonly Subject[]
}

export const FINEST: Grain = { id: 4, step: HOUR_MS, subjects: SUBJECTS }

/** Sums are kept several ways, coarsest first, so that common questions read few rows. */
export const GRAINS: Grain[] = [
  { id: 1, step: HOUR_MS, subjects: ['server_id', 'tool'] },
  { id: 2, step: DAY_MS, subjects: ['key_id', 'person_id'] },
  { id: 3, step: DAY_MS, subjects: ['run_id'] },
  FINEST,
]

export const SUMS = ['calls', 'errors', 'refusals', 'cost_micro_usd', 'latency_ms'] as const
export const RUN_SUMS = ['calls', 'errors', 'refusals', 'reads', 'cost_micro_usd'] as const

const SEQ = `records.id % ${IDS_PER_CHAIN}`
/** A request that failed because its server could not be asked is an error, though it is recorded as refused. */
const OUTAGE = "status LIKE 'upstream%'"
const seqOfRun = (event: string): string =>
  `CASE WHEN kind = 'run' AND detail LIKE '%"event":"${event}"%' THEN ${SEQ} END`

/** What each record adds to the sums. */
export const FIGURES: RawBuilder<unknown> = sql.raw(`
  at, ${SEQ} AS seq, ${SUBJECTS.map((subject) => `coalesce(${subject}, '') AS ${subject}`)},
  CASE WHEN kind = 'mcp_call' THEN 1 ELSE 0 END AS calls,
  CASE WHEN kind = 'mcp_call' AND status <> 'ok' THEN 1 WHEN ${OUTAGE} THEN coalesce(refusals, 0) ELSE 0 END AS errors,
  CASE WHEN ${OUTAGE} THEN 0 ELSE coalesce(refusals, 0) END AS refusals,
  CASE WHEN kind = 'mcp_read' THEN 1 ELSE 0 END AS reads,
  coalesce(cost_micro_usd, 0) AS cost_micro_usd, coalesce(latency_ms, 0) AS latency_ms,
  ${seqOfRun('run_started')} AS started_seq, ${seqOfRun('run_finished')} AS finished_seq`)

export const summed = (sums: readonly string[]): string => sums.map((sum) => `sum(${sum}) AS ${sum}`).join(', ')

/** The columns of `runs` after its key, from rows of `FIGURES`. */
export const RUN_FIGURES: string = `${summed(RUN_SUMS)}, min(at) AS first_at, max(at) AS last_at, min(seq) AS first_seq,
  max(seq) AS last_seq, max(started_seq) AS started_seq, max(finished_seq) AS finished_seq`
export const RUN_COLUMNS: string = `${RUN_SUMS}, first_at, last_at, first_seq, last_seq, started_seq, finished_seq`

const added = (table: string, sums: readonly string[]): string =>
  `${sums.map((sum) => `${sum} = ${table}.${sum} + excluded.${sum}`)}, last_seq = excluded.last_seq`

function intoUsage(chainId: number, fresh: RawBuilder<unknown>): RawBuilder<unknown> {
  const key = `grain, at, chain_id, ${SUBJECTS}`
  const grains = GRAINS.map(({ id, step, subjects }) => {
    const columns = SUBJECTS.map((subject) => (subjects.includes(subject) ? subject : "''"))
    return `SELECT ${id}, began - began % ${step}, ${chainId}, ${columns}, ${summed(SUMS)}, min(first_seq), max(last_seq)
      FROM hours GROUP BY 2, ${subjects}`
  })
  const hourly = `at - at % ${HOUR_MS} AS began, ${SUBJECTS}, ${summed(SUMS)}, min(seq) AS first_seq, max(seq) AS last_seq`
  return sql`
    WITH hours AS MATERIALIZED (SELECT ${sql.raw(hourly)} FROM ${fresh} GROUP BY 1, ${sql.raw(`${SUBJECTS}`)})
    ${sql.raw(`
      INSERT INTO usage (${key}, ${SUMS}, first_seq, last_seq) ${grains.join(' UNION ALL ')}
      ON CONFLICT (${key}) DO UPDATE SET ${added('usage', SUMS)}`)}`
}

function intoRuns(chainId: number, fresh: RawBuilder<unknown>): RawBuilder<unknown> {
  const key = sql.raw('run_id, key_id, person_id')
  return sql`
    INSERT INTO runs (chain_id, ${key}, ${sql.raw(RUN_COLUMNS)})
    SELECT ${sql.lit(chainId)}, ${key}, ${sql.raw(RUN_FIGURES)} FROM ${fresh} WHERE run_id <> '' GROUP BY ${key}
    ON CONFLICT (chain_id, ${key}) DO UPDATE SET ${sql.raw(added('runs', RUN_SUMS))},
      first_at = CASE WHEN excluded.first_at < runs.first_at THEN excluded.first_at ELSE runs.first_at END,
      last_at = CASE WHEN excluded.last_at > runs.last_at THEN excluded.last_at ELSE runs.last_at END,
      started_seq = coalesce(runs.started_seq, excluded.started_seq),
      finished_seq = coalesce(excluded.finished_seq, runs.finished_seq)`
}

/** Brings one chain's sums up to its last record. They belong in one transaction, with nobody else appending to it. */
export function foldQueries(kysely: Kysely<Schema>, chainId: number): CompiledQuery[] {
  const [start, end, id] = [recordId(chainId, 0), recordId(chainId + 1, 0), chainId].map((value) => sql.lit(value))
  const unsummed = sql`FROM records
    WHERE records.id > ${start} + (SELECT summed_through FROM chains WHERE id = ${id}) AND records.id < ${end}`
  const fresh = sql`(SELECT ${FIGURES} ${unsummed}) AS fresh`
  const mark = sql`UPDATE chains
    SET summed_through = coalesce(
      (SELECT max(records.id) FROM records WHERE records.id > ${start} AND records.id < ${end}) - ${start}, summed_through
    ) WHERE id = ${id}`
  return [intoUsage(chainId, fresh), intoRuns(chainId, fresh), mark].map((query) => query.compile(kysely))
}
