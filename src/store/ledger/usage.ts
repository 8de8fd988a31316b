import { DAY_MS, HOUR_MS } from '../../policy/periods.ts'
import type { Database } from '../db/database.ts'

const SUBJECTS = ['key_id', 'server_id', 'tool', 'run_id'] as const
type Subject = (typeof SUBJECTS)[number]

/** Times are in milliseconds; `until` is exclusive. */
export type UsageFilter = Partial<Record<Subject, string> & { since: number; until: number }>

export type UsageGroup = Subject | 'day' | 'hour'

const STEPS: Partial<Record<UsageGroup, number>> = { day: DAY_MS, hour: HOUR_MS }

export interface UsageRow {
  /** An id, a tool's name (empty where there is none), or the time at which a day or hour began. */
  group: string | number
  calls: number
  errors: number
  refusals: number
  cost_micro_usd: number
  /** The sum over the calls. */
  latency_ms: number
}

interface Grain {
  id: number
  step: number
  subjects: readonly Subject[]
}

const FINEST: Grain = { id: 4, step: HOUR_MS, subjects: SUBJECTS }

/** Sums are kept several ways, coarsest first, so that common questions read few rows. */
const GRAINS: Grain[] = [
  { id: 1, step: HOUR_MS, subjects: ['server_id', 'tool'] },
  { id: 2, step: DAY_MS, subjects: ['key_id'] },
  { id: 3, step: DAY_MS, subjects: ['run_id'] },
  FINEST,
]

export const SUMS = ['calls', 'errors', 'refusals', 'cost_micro_usd', 'latency_ms'] as const
const SUMMED = `${SUMS.map((sum) => `sum(${sum}) AS ${sum}`).join(', ')}, min(first_seq) AS first_seq, max(last_seq) AS last_seq`
const COLUMNS = ['at', ...SUBJECTS, ...SUMS, 'first_seq', 'last_seq'].join(', ')

/** Records, shaped like rows of the sums. */
const recordsAt = (step: number): string => `
  SELECT at - at % ${step} AS at, ${SUBJECTS.map((subject) => `ifnull(${subject}, '') AS ${subject}`).join(', ')},
    kind = 'mcp_call' AS calls,
    kind = 'mcp_call' AND status <> 'ok' AS errors,
    iif(kind = 'mcp_refusal', ifnull(detail ->> 'count', 1), 0) AS refusals,
    ifnull(cost_micro_usd, 0) AS cost_micro_usd, ifnull(latency_ms, 0) AS latency_ms, seq AS first_seq, seq AS last_seq
  FROM records`

/** The records that are not in the sums yet. */
const UNFOLDED = `${recordsAt(HOUR_MS)} WHERE seq > (SELECT through_seq FROM usage_mark)`

const FOLD = `
  WITH fresh AS MATERIALIZED (SELECT at, ${SUBJECTS}, ${SUMMED} FROM (${UNFOLDED}) GROUP BY at, ${SUBJECTS})
  INSERT INTO usage
  ${GRAINS.map(({ id, step, subjects }) => {
    const columns = SUBJECTS.map((subject) => (subjects.includes(subject) ? subject : "''"))
    return `SELECT ${id}, at - at % ${step}, ${columns}, ${SUMMED} FROM fresh GROUP BY 2, ${subjects}`
  }).join(' UNION ALL ')}
  ON CONFLICT DO UPDATE SET ${SUMS.map((sum) => `${sum} = ${sum} + excluded.${sum}`)}, last_seq = excluded.last_seq`

/** Summing in bulk costs a fraction of updating the sums on every call. */
const FOLD_EVERY = 1024

/** Sums over the ledger. They outlive pruning, and always include the latest record. */
export class Usage {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  /** `since` and `until` must fall on whole hours. */
  sum(by: UsageGroup, filter: UsageFilter): UsageRow[] {
    const step = STEPS[by]
    const [rows, params] = matching(filter, step ? [] : [by as Subject], step)
    return this.#grouped(by, rows, params)
  }

  /** Sums a range of `seq` from the records themselves, so `since` and `until` may be any moment. */
  sumRecords(by: UsageGroup, filter: UsageFilter, first: number, last: number): UsageRow[] {
    const [rows, params] = filtered(`${recordsAt(1)} WHERE seq BETWEEN ? AND ?`, filter)
    return this.#grouped(by, rows, [first, last, ...params])
  }

  /** A range of `seq` that holds every record the filter matches, or undefined if there is none. */
  span(filter: UsageFilter): { first: number; last: number } | undefined {
    const since = filter.since === undefined ? undefined : filter.since - (filter.since % HOUR_MS)
    const [rows, params] = matching({ ...filter, since }, [])
    const span = this.#db.sql(`SELECT min(first_seq) AS first, max(last_seq) AS last FROM ${rows}`).get(...params)
    return (span as { first: number | null }).first === null ? undefined : (span as { first: number; last: number })
  }

  noteAppended(seq: number): void {
    if (seq % FOLD_EVERY === 0) this.fold()
  }

  /** Adds the latest records to the sums. Must run inside a transaction. */
  fold(): void {
    this.#db.sql(FOLD).run()
    this.#db.sql('UPDATE usage_mark SET through_seq = ifnull((SELECT max(seq) FROM records), through_seq)').run()
  }

  #grouped(by: UsageGroup, rows: string, params: (string | number)[]): UsageRow[] {
    const group = STEPS[by] ? `at - at % ${STEPS[by]}` : by
    const sums = SUMS.map((sum) => `sum(${sum}) AS ${sum}`)
    return this.#db
      .sql(`SELECT ${group} AS "group", ${sums} FROM ${rows} GROUP BY 1 HAVING sum(calls + refusals) > 0 ORDER BY 1`)
      .all(...params) as UsageRow[]
  }
}

/** The terms of a filter, as they apply both to records and to sums. */
export function filterTerms(filter: UsageFilter): [term: string, param: string | number][] {
  const terms: [string, string | number | undefined][] = [
    ...SUBJECTS.map((subject): [string, string | undefined] => [`${subject} = ?`, filter[subject]]),
    ['at >= ?', filter.since],
    ['at < ?', filter.until],
  ]
  return terms.filter((term): term is [string, string | number] => term[1] !== undefined)
}

/** SQL for the matching rows of the coarsest grain that can answer, followed by the records not yet folded. */
function matching(filter: UsageFilter, needed: Subject[], step: number = DAY_MS): [string, (string | number)[]] {
  const subjects = [...needed, ...SUBJECTS.filter((subject) => filter[subject] !== undefined)]
  const fits = (grain: Grain): boolean =>
    subjects.every((subject) => grain.subjects.includes(subject)) &&
    [step, filter.since ?? 0, filter.until ?? 0].every((time) => time % grain.step === 0)
  const grain = GRAINS.find(fits) ?? FINEST
  return filtered(`SELECT ${COLUMNS} FROM usage WHERE grain = ${grain.id} UNION ALL ${UNFOLDED}`, filter)
}

function filtered(select: string, filter: UsageFilter): [string, (string | number)[]] {
  const terms = filterTerms(filter)
  const where = ['1', ...terms.map(([term]) => term)].join(' AND ')
  return [`(${select}) WHERE ${where}`, terms.map(([, param]) => param)]
}
