import { sql } from 'kysely'
import { Problem } from '../../problem.ts'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import { FIRST_PREV } from '../../receipts/record.ts'
import { CHECK_ALL_UP_TO } from '../../receipts/verify/verify.ts'
import type { Database } from '../db/database.ts'
import { type ChainBounds, readChains, wholeChain } from '../ledger/chain-bounds.ts'
import { signedText } from '../ledger/record-rows.ts'
import { Records } from '../ledger/records.ts'
import { Usage } from '../ledger/usage.ts'

export interface LedgerSummary {
  count: number
  /** The latest date on any record. */
  latest_at: number
  chains: ChainBounds[]
}

/** Throws if SQLite finds fault with any page or index. PostgreSQL looks after its own. */
export async function checkPages(db: Database): Promise<void> {
  if (db.engine !== 'sqlite') return
  const { rows } = await sql<{ integrity_check: string }>`PRAGMA integrity_check(1)`.execute(db.query)
  if (rows[0]?.integrity_check !== 'ok')
    throw new Problem('unavailable', `SQLite's integrity check finds ${db.name} damaged.`)
}

/** Throws unless a write reaches the disk. Moving the revision only makes gateways read their rules again. */
export async function checkWriting(db: Database): Promise<void> {
  await db.query.updateTable('revision').set({ n: sql`n + 1` }).execute()
}

/** Throws unless each node's records form one chain. Of a long one it checks the last signature, as a verifier does. */
export function checkChain(db: Database, onProgress?: (fraction: number) => void): Promise<LedgerSummary> {
  return db.snapshot(async (moment) => {
    const records = new Records(moment, new Usage(moment))
    const summary: LedgerSummary = { count: 0, latest_at: 0, chains: await readChains(moment) }
    const size = summary.chains.reduce((sum, { first, last }) => sum + last - first + 1, 0)
    for (const chain of summary.chains) {
      const whose = summary.chains.length > 1 ? ` of node "${chain.node_id}"` : ''
      const broken = (cause: string): Problem =>
        new Problem('unavailable', `The chain${whose} in ${db.name} is broken: ${cause}.`)
      let [seq, hash] = [chain.first - 1, chain.first === 1 ? FIRST_PREV : undefined]
      for await (const rows of records.scan(wholeChain(chain))) {
        for (const row of rows) {
          if (row.seq !== ++seq) throw broken(`record ${seq} is missing`)
          const text = signedText(row)
          if (hash !== undefined && !text.includes(`"prev":"${hash}"`))
            throw broken(`record ${seq} does not follow from the one before it`)
          const isChecked = size <= CHECK_ALL_UP_TO || seq === chain.last
          if (isChecked && !nodeCrypto.verify(Buffer.from(text), row.signature, row.signer)) {
            throw broken(`record ${seq} does not match its signature`)
          }
          hash = nodeCrypto.sha256(text)
          summary.latest_at = Math.max(summary.latest_at, row.at)
        }
        summary.count += rows.length
        onProgress?.(summary.count / size)
      }
      // The sums remember how far the chain once reached.
      if (chain.summed_through > chain.last)
        throw broken(`it ends at record ${chain.last}, but once ran to ${chain.summed_through} or beyond`)
    }
    return summary
  })
}
