import { setTimeout as sleep } from 'node:timers/promises'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import type { Database } from '../db/database.ts'
import { isoTime, parseRow, SELECT_RECORDS, signedText } from '../ledger/record-rows.ts'
import type { Store } from '../store.ts'

/** A gateway's calls wait for the write lock, so it is held briefly and then left free for a while. */
const ROWS_PER_STEP = 2000
const PAGES_PER_STEP = 500
const PAUSE_MS = 10

export interface Prunable {
  count: number
  through_seq: number | null
}

/** The records at the start of the chain that were made before a time. */
export async function findPrunable({ records }: Store, before: number): Promise<Prunable> {
  const { first, last } = records.bounds()
  const [firstKept] = await records.list({ filter: { since: before }, before: last + 1, limit: 1 })
  const count = last === 0 ? 0 : (firstKept?.seq ?? last + 1) - first
  return { count, through_seq: count === 0 ? null : first + count - 1 }
}

/**
 * One transaction moves the start of the ledger and signs a record of that. The rows go afterwards, so a crash can
 * only leave some that nobody sees, for the next prune to delete.
 */
export async function pruneLedger(
  store: Store,
  { before, actor }: { before: number; actor: string },
  onProgress: (fraction: number) => void,
): Promise<Prunable> {
  const { db, settings } = store
  const prunable = await findPrunable(store, before)
  const through_seq = prunable.through_seq ?? 0
  await store.change(async ({ record }) => {
    if (through_seq <= settings.get('pruned_through')) return
    const row = parseRow(db.sql(`${SELECT_RECORDS} WHERE seq = ?`).get(through_seq))
    store.usage.fold()
    settings.set('pruned_through', through_seq)
    const through_hash = nodeCrypto.sha256(signedText(row))
    await record({ kind: 'prune', actor, before: isoTime(before), through_seq, through_hash })
  })
  await deleteRows(db, settings.get('pruned_through'), (fraction) => onProgress(fraction * 0.8))
  await returnSpace(db, (fraction) => onProgress(0.8 + fraction * 0.2))
  await db.scrub()
  return prunable
}

async function deleteRows(db: Database, through: number, onProgress: (fraction: number) => void): Promise<void> {
  const first = db.value<number | null>('SELECT min(seq) FROM records') ?? 1
  for (let from = first; from <= through; from += ROWS_PER_STEP, await sleep(PAUSE_MS)) {
    await db.write(() => db.sql('DELETE FROM records WHERE seq <= ?').run(Math.min(through, from + ROWS_PER_STEP - 1)))
    onProgress((from - first) / (through - first + 1))
  }
}

async function returnSpace(db: Database, onProgress: (fraction: number) => void): Promise<void> {
  const free = db.value<number>('PRAGMA freelist_count') as number
  for (let done = 0; done < free; done += PAGES_PER_STEP, await sleep(PAUSE_MS)) {
    await db.write(() => db.exec(`PRAGMA incremental_vacuum(${PAGES_PER_STEP})`))
    onProgress(done / free)
  }
}
