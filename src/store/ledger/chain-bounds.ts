import { sql } from 'kysely'
import { Problem } from '../../problem.ts'
import type { Database } from '../db/database.ts'
import { IDS_PER_CHAIN, recordId, type Schema } from '../db/schema.ts'
import type { Condition } from './record-filter.ts'

/** One node's chain at one moment. Rows before `first` that a prune has yet to delete are no part of the ledger. */
export type ChainBounds = Schema['chains'] & { first: number; last: number }

/** Some consecutive records of one chain, by `seq`. */
export interface Stretch {
  chain: ChainBounds
  first: number
  last: number
}

/** A place in the ledger: a `seq`, or where there are several chains one for each, joined by dots. */
export type Cursor = number | string

/** In the order in which the nodes first wrote. */
export async function readChains(db: Database, nodeId?: string): Promise<ChainBounds[]> {
  const size = sql.lit(IDS_PER_CHAIN)
  const last = sql<number | null>`(
    SELECT max(records.id) FROM records WHERE records.id > chains.id * ${size} AND records.id < (chains.id + 1) * ${size}
  )`
  const rows = await db.query.selectFrom('chains').selectAll().select(last.as('last')).orderBy('id').execute()
  return rows
    .filter(({ node_id }) => node_id === (nodeId ?? node_id))
    .map((row) => ({ ...row, first: row.pruned_through + 1, last: (row.last ?? 0) % IDS_PER_CHAIN }))
}

export const within = ({ chain, first, last }: Stretch): Condition =>
  sql`records.id BETWEEN ${recordId(chain.id, first)} AND ${recordId(chain.id, last)}`

export const wholeChain = (chain: ChainBounds): Stretch => ({ chain, first: chain.first, last: chain.last })

export function writeCursor(seqs: number[]): Cursor {
  return seqs.length > 1 ? seqs.join('.') : (seqs[0] ?? 0)
}

/** A chain that began after the cursor was made reads as 0, so all its records are new and none is older. */
export function readCursor(cursor: Cursor, chains: ChainBounds[]): number[] {
  const seqs = String(cursor).split('.').map(Number)
  if (seqs.length > Math.max(1, chains.length)) {
    throw new Problem(
      'invalid_input',
      'That place is not in this ledger; take it from a list with the same node filter.',
    )
  }
  return chains.map((_, index) => seqs[index] ?? 0)
}
