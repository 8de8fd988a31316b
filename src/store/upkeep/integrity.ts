import { Problem } from '../../problem.ts'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import { FIRST_PREV } from '../../receipts/record.ts'
import { CHECK_ALL_UP_TO } from '../../receipts/verify/verify.ts'
import type { Database } from '../db/database.ts'
import { parseRow, SELECT_RECORDS, signedText } from '../ledger/record-rows.ts'
import { Settings } from '../registry/settings.ts'

export interface ChainSummary {
  count: number
  last_seq: number
  /** When the last record was made. */
  last_at: number
}

/** Throws if SQLite finds fault with any page or index. */
export function checkPages(db: Database): void {
  if (db.value('PRAGMA integrity_check(1)') === 'ok') return
  throw new Problem('unavailable', `SQLite's integrity check finds ${db.name} damaged.`)
}

/** Throws unless the stored records form one chain. Of a long one it checks the last signature, as a verifier does. */
export function checkChain(db: Database, onProgress?: (fraction: number) => void): ChainSummary {
  const broken = (cause: string): Problem => new Problem('unavailable', `The chain in ${db.name} is broken: ${cause}.`)
  db.exec('BEGIN')
  try {
    const start = new Settings(db).get('pruned_through')
    const end = db.value<number | null>('SELECT max(seq) FROM records') ?? 0
    let last = { seq: start, at: 0, hash: start === 0 ? FIRST_PREV : undefined }
    for (const selected of db.sql(`${SELECT_RECORDS} WHERE seq > ? ORDER BY seq`).iterate(start)) {
      const row = parseRow(selected)
      if (row.seq !== last.seq + 1) throw broken(`record ${last.seq + 1} is missing`)
      const text = signedText(row)
      if (last.hash !== undefined && !text.includes(`"prev":"${last.hash}"`)) {
        throw broken(`record ${row.seq} does not follow from the one before it`)
      }
      const isChecked = end - start <= CHECK_ALL_UP_TO || row.seq === end
      if (isChecked && !nodeCrypto.verify(Buffer.from(text), row.signature, row.signer)) {
        throw broken(`record ${row.seq} does not match its signature`)
      }
      last = { seq: row.seq, at: row.at, hash: nodeCrypto.sha256(text) }
      if (row.seq % 1000 === 0) onProgress?.((row.seq - start) / (end - start))
    }
    // The sums remember how far the chain once reached.
    const summed = db.value<number>('SELECT through_seq FROM usage_mark') as number
    if (summed > end) throw broken(`it ends at record ${end}, but once ran to ${summed} or beyond`)
    return { count: last.seq - start, last_seq: last.seq, last_at: last.at }
  } finally {
    db.exec('ROLLBACK')
  }
}
