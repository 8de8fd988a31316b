import { type RawBuilder, sql } from 'kysely'
import { DAY_MS, HOUR_MS } from '../../policy/periods.ts'
import { Problem } from '../../problem.ts'
import type { Database } from '../db/database.ts'
import { IDS_PER_CHAIN } from '../db/schema.ts'
import { type ChainBounds, readChains, type Stretch, within } from './chain-bounds.ts'
import { allOf, anyOf, type Condition, filterTerms, SUBJECTS, type Subject, type UsageFilter } from './record-filter.ts'
import { FIGURES, FINEST, GRAINS, SUMS, summed } from './usage-fold.ts'

export type UsageGroup = Subject | 'server_tool' | 'day' | 'hour'

export interface UsageSums extends Record<(typeof SUMS)[number], number> {}

export interface UsageRow extends UsageSums {
  /** An id, a tool's name, both with a slash between, or the time at which a day or hour began. Empty for none. */
  group: string | number
}

export interface UsageOptions {
  /** Highest first. Without it, rows come in the order of their groups. */
  sort?: 'cost_micro_usd' | 'calls'
  limit?: number
  offset?: number
  /** Refuse a time inside an hour whose records were pruned. Otherwise that whole hour counts. */
  mustBeExact?: boolean
}

export interface UsageReport {
  rows: UsageRow[]
  /** These two cover every page. */
  total: UsageSums
  groups: number
}

function grouping(by: UsageGroup): { group: string; subjects: Subject[]; step: number } {
  if (by === 'server_tool') return { group: "server_id || '/' || tool", subjects: ['server_id', 'tool'], step: DAY_MS }
  if (by !== 'day' && by !== 'hour') return { group: by, subjects: [by], step: DAY_MS }
  const step = by === 'day' ? DAY_MS : HOUR_MS
  return { group: `at - at % ${step}`, subjects: [], step }
}

const rounded = (round: (hours: number) => number, time: number | undefined): number | undefined =>
  time === undefined ? undefined : round(time / HOUR_MS) * HOUR_MS

/** The records that were not in the sums when their chain was read, and all that have come since. */
export const unsummedStretches = (chains: ChainBounds[]): Stretch[] =>
  chains
    .filter(({ last, summed_through }) => last > summed_through)
    .map((chain) => ({ chain, first: chain.summed_through + 1, last: IDS_PER_CHAIN - 1 }))

/** Asked in the same statement as the sums, so that a record which is added to them meanwhile counts once. */
export const IS_UNSUMMED: Condition = sql.raw(
  `records.id % ${IDS_PER_CHAIN} > (SELECT summed_through FROM chains WHERE chains.id = records.id / ${IDS_PER_CHAIN})`,
)

/** Sums over the ledger. They outlive pruning, and always include the latest record. */
export class Usage {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  async sum(by: UsageGroup, filter: UsageFilter): Promise<UsageRow[]> {
    return (await this.report(by, filter)).rows
  }

  /** Whole hours come from the sums, and the part of an hour at each end from the records. */
  async report(
    by: UsageGroup,
    asked: UsageFilter,
    { sort, limit, offset = 0, mustBeExact }: UsageOptions = {},
  ): Promise<UsageReport> {
    const { group, subjects, step } = grouping(by)
    const { filter, stretches } = await this.#beyondSums(asked, mustBeExact)
    const hours = { ...filter, since: rounded(Math.ceil, filter.since), until: rounded(Math.floor, filter.until) }
    const figures = sql.raw(`${group} AS grp, ${SUMS}`)
    const { rows } = await sql<UsageRow & Record<string, number>>`
      SELECT grp AS "group", ${sql.raw(summed(SUMS))},
        ${sql.raw(`${SUMS.map((sum) => `sum(sum(${sum})) OVER () AS total_${sum}`)}`)}, count(*) OVER () AS total_groups
      FROM (
        SELECT ${figures} FROM usage WHERE ${this.#inSums(hours, subjects, step)}
        UNION ALL SELECT ${figures} FROM (${this.#recordsOutside(hours, filter, stretches)}) AS recent
      ) AS counted
      GROUP BY grp HAVING sum(calls + errors + refusals) > 0
      ORDER BY ${sql.raw(sort ? `sum(${sort}) DESC, grp` : 'grp')}
      LIMIT ${limit ?? Number.MAX_SAFE_INTEGER} OFFSET ${offset}`.execute(this.#db.slow)
    if (rows.length === 0 && offset > 0) return { ...(await this.report(by, filter, { limit: 1 })), rows: [] }
    const sums = (row: Record<string, number> | undefined, prefix = ''): UsageSums =>
      Object.fromEntries(SUMS.map((sum) => [sum, row?.[prefix + sum] ?? 0])) as Record<keyof UsageSums, number>
    return {
      rows: rows.map((row) => ({ group: row.group, ...sums(row) })),
      total: sums(rows[0], 'total_'),
      groups: rows[0]?.total_groups ?? 0,
    }
  }

  /** For each chain, a stretch that holds every summed record which the filter matches, whatever the clock did. */
  async stretches(chains: ChainBounds[], filter: UsageFilter): Promise<Stretch[]> {
    const hours = { ...filter, since: rounded(Math.floor, filter.since), until: rounded(Math.ceil, filter.until) }
    const rows = await this.#db.slow
      .selectFrom('usage')
      .select(({ fn }) => ['chain_id', fn.min('first_seq').as('first'), fn.max('last_seq').as('last')])
      .where(this.#inSums(hours, [], DAY_MS))
      .groupBy('chain_id')
      .execute()
    return chains.flatMap((chain) =>
      rows.filter(({ chain_id }) => chain_id === chain.id).map(({ first, last }) => ({ chain, first, last })),
    )
  }

  /** The matching rows of the coarsest grain that can answer. */
  #inSums(hours: UsageFilter, needed: Subject[], step: number): Condition {
    const subjects = [...needed, ...SUBJECTS.filter((subject) => hours[subject] !== undefined)]
    const grain = GRAINS.find(
      (grain) =>
        subjects.every((subject) => grain.subjects.includes(subject)) &&
        [step, hours.since ?? 0, hours.until ?? 0].every((time) => time % grain.step === 0),
    )
    return allOf([sql`grain = ${sql.lit((grain ?? FINEST).id)}`, ...filterTerms(this.#db, hours)])
  }

  /** The filter as it can be answered, and where the records are that the sums of its whole hours do not count. */
  async #beyondSums(asked: UsageFilter, mustBeExact = false): Promise<{ filter: UsageFilter; stretches: Stretch[] }> {
    const chains = await readChains(this.#db)
    const [filter, stretches] = [{ ...asked }, unsummedStretches(chains)]
    for (const [end, widen] of [
      ['since', Math.floor],
      ['until', Math.ceil],
    ] as const) {
      const time = asked[end]
      if (time === undefined || time % HOUR_MS === 0) continue
      const hour = await this.stretches(chains, { ...asked, since: time, until: time })
      if (hour.every(({ chain, first }) => first >= chain.first)) stretches.push(...hour)
      else if (mustBeExact) throw prunedHour(time)
      else filter[end] = rounded(widen, time)
    }
    return { filter, stretches }
  }

  #recordsOutside(hours: UsageFilter, filter: UsageFilter, stretches: Stretch[]): RawBuilder<unknown> {
    const uncounted: Condition[] = [
      ...(filter.since === hours.since ? [] : [sql<boolean>`at < ${hours.since}`]),
      ...(filter.until === hours.until ? [] : [sql<boolean>`at >= ${hours.until}`]),
      IS_UNSUMMED,
    ]
    const terms = [anyOf(stretches.map(within)), ...filterTerms(this.#db, filter), anyOf(uncounted)]
    return sql`SELECT ${FIGURES} FROM records WHERE ${allOf(terms)}`
  }
}

function prunedHour(time: number): Problem {
  const hour = `${new Date(time).toISOString().slice(0, 13)}:00Z`
  return new Problem('invalid_input', `Records of the hour from ${hour} were pruned; give a whole hour or a date.`)
}
