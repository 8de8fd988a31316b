import { setTimeout as sleep } from 'node:timers/promises'
import { sql } from 'kysely'
import { MINUTE_MS } from '../../policy/periods.ts'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import type { Database } from '../db/database.ts'
import { recordId } from '../db/schema.ts'
import { type ChainBounds, readChains, wholeChain } from '../ledger/chain-bounds.ts'
import { isoTime, type RecordRow, signedText } from '../ledger/record-rows.ts'
import { foldQueries } from '../ledger/usage-fold.ts'
import type { Store } from '../store.ts'
import { isShortOfSpace } from './reserve.ts'

/** A gateway's calls wait for the write lock, so it is held briefly and then left free for a while. */
const ROWS_PER_STEP = 1000
const PAGES_PER_STEP = 250
const PAUSE_MS = 5

export interface Prunable {
  count: number
  /** With several chains, that of the first which has anything to remove. */
  through_seq: number | null
  chains: { node_id: string; count: number; through_seq: number }[]
}

interface Cut {
  chain: ChainBounds
  last: RecordRow
}

/**
 * The records at the start of each chain that were made before a time. One that is dated in the future, by a clock
 * that was ahead, was really made before those that follow it, and goes with them.
 */
async function findCuts({ records, signers }: Store, before: number): Promise<Cut[]> {
  const now = Date.now()
  // While the clock is earlier than the store itself, it is the clock that is wrong and not the records.
  const isClockSound = before <= now && now >= Date.parse((await signers.list())[0]?.created_at ?? '')
  const recent = { since: before, until: isClockSound ? now + MINUTE_MS : undefined }
  const cuts: Cut[] = []
  for (const chain of await records.chains()) {
    const firstKept = (await records.first(wholeChain(chain), recent))?.seq ?? chain.last + 1
    const last = await records.first({ chain, first: chain.first, last: firstKept - 1 }, { until: before }, true)
    if (last) cuts.push({ chain, last })
  }
  return cuts
}

function describe(cuts: Cut[]): Prunable {
  const chains = cuts.map(({ chain, last }) => ({
    node_id: chain.node_id,
    count: last.seq - chain.first + 1,
    through_seq: last.seq,
  }))
  return {
    count: chains.reduce((sum, { count }) => sum + count, 0),
    through_seq: chains[0]?.through_seq ?? null,
    chains,
  }
}

export const findPrunable = async (store: Store, before: number): Promise<Prunable> =>
  describe(await findCuts(store, before))

/**
 * One transaction moves the start of a chain and signs a record of that. The rows go afterwards, so a crash can only
 * leave some that nobody sees, for the next prune to delete.
 */
export async function pruneLedger(
  store: Store,
  { before, actor }: { before: number; actor: string },
  onProgress: (fraction: number) => void,
): Promise<Prunable> {
  const { db, home } = store
  const isTight = db.engine === 'sqlite' && isShortOfSpace(home)
  // On a full disk there is room in SQLite's log for one step only.
  const betweenSteps = (): Promise<unknown> => (isTight ? db.scrub() : sleep(PAUSE_MS))
  const cuts = await findCuts(store, before)
  for (const cut of cuts) {
    await betweenSteps()
    await moveStart(store, cut, { before: isoTime(before), actor })
  }
  await deleteRows(db, betweenSteps, (fraction) => onProgress(fraction * 0.8))
  if (db.engine === 'postgres') await sql`VACUUM records`.execute(db.query)
  else {
    await shrinkFile(db, betweenSteps, (fraction) => onProgress(0.8 + fraction * 0.2))
    await db.scrub()
  }
  return describe(cuts)
}

function moveStart(outer: Store, { chain, last }: Cut, why: { before: string; actor: string }): Promise<void> {
  return outer.change(async ({ store: { db, chains }, record }) => {
    const through_seq = last.seq
    if (through_seq <= (await chains.lock(chain.node_id)).pruned_through) return
    for (const query of foldQueries(db.query, chain.id)) await db.connection.execute(query)
    await db.query.updateTable('chains').set({ pruned_through: through_seq }).where('id', '=', chain.id).execute()
    await record(
      { kind: 'prune', ...why, through_seq, through_hash: nodeCrypto.sha256(signedText(last)) },
      chain.node_id,
    )
  })
}

async function deleteRows(
  db: Database,
  betweenSteps: () => Promise<unknown>,
  onProgress: (fraction: number) => void,
): Promise<void> {
  const chains = await readChains(db)
  for (const [index, { id, pruned_through }] of chains.entries()) {
    const [start, end] = [recordId(id, 0), recordId(id, pruned_through)]
    const oldest = db.query.selectFrom('records').select('id').where('id', '>', start).orderBy('id').limit(1)
    const first = (await oldest.executeTakeFirst())?.id ?? end + 1
    for (let from = first; from <= end; from += ROWS_PER_STEP) {
      await betweenSteps()
      await db.query
        .deleteFrom('records')
        .where('id', '>=', from)
        .where('id', '<=', Math.min(end, from + ROWS_PER_STEP - 1))
        .execute()
      onProgress((index + (from - first) / (end - first + 1)) / chains.length)
    }
  }
}

async function shrinkFile(
  db: Database,
  betweenSteps: () => Promise<unknown>,
  onProgress: (fraction: number) => void,
): Promise<void> {
  const { rows } = await sql<{ freelist_count: number }>`PRAGMA freelist_count`.execute(db.query)
  const free = rows[0]?.freelist_count ?? 0
  for (let done = 0; done < free; done += PAGES_PER_STEP) {
    await betweenSteps()
    // The pragma frees one page each time that it is stepped, and not every driver steps it to its end.
    await db.write(async (_, transaction) => {
      for (let page = 0; page < PAGES_PER_STEP; page++) transaction.defer('PRAGMA incremental_vacuum(1)')
    })
    onProgress(done / free)
  }
}
