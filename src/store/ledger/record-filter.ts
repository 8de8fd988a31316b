import { type Expression, type SqlBool, sql } from 'kysely'
import { among, type Database } from '../db/database.ts'

export const SUBJECTS = ['key_id', 'server_id', 'tool', 'run_id', 'person_id'] as const
export type Subject = (typeof SUBJECTS)[number]

/** Times are in milliseconds; `until` is exclusive. */
export interface UsageFilter extends Partial<Record<Subject, string>> {
  since?: number
  until?: number
  /** Keys that count as `key_id` too. */
  delegated_ids?: string[]
}

export interface RecordFilter extends UsageFilter {
  node_id?: string
  request_id?: string
  kind?: string
  /** A call's or read's status, or a refusal's code. */
  status?: string
}

export type Condition = Expression<SqlBool>

export const allOf = (conditions: Condition[]): Condition => sql`(${sql.join([sql`1 = 1`, ...conditions], sql` AND `)})`
export const anyOf = (conditions: Condition[]): Condition =>
  conditions.length === 0 ? sql`1 = 0` : sql`(${sql.join(conditions, sql` OR `)})`

/** The terms of a filter, as they apply both to records and to sums. */
export function filterTerms(db: Database, filter: UsageFilter): Condition[] {
  const terms = SUBJECTS.flatMap((subject): Condition[] => {
    const value = filter[subject]
    if (value === undefined) return []
    if (subject === 'key_id' && filter.delegated_ids) return [among(db, subject, [value, ...filter.delegated_ids])]
    return [sql`${sql.ref(subject)} = ${value}`]
  })
  if (filter.since !== undefined) terms.push(sql`at >= ${filter.since}`)
  if (filter.until !== undefined) terms.push(sql`at < ${filter.until}`)
  return terms
}
