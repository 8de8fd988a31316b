import { setTimeout as sleep } from 'node:timers/promises'
import type { LedgerEvent } from '../../receipts/record.ts'
import { Database } from '../db/database.ts'
import type { Engine, Transaction } from '../db/engine.ts'
import type { HeadMark } from '../head-mark.ts'
import { newRowId } from '../ids.ts'
import { Batches } from './batches.ts'
import type { Reached } from './chain.ts'
import type { ChainHeads } from './chain-heads.ts'
import { type Committer, GroupCommit, MAX_BATCH } from './group-commit.ts'
import { type Hold, listHolds, SLOTS } from './holds.ts'
import { foldQueries } from './usage-fold.ts'
import type { Batch, Committed, Outcomes, Settlement, Write } from './writes.ts'

/** Another thread that can commit batches. */
export interface CommitThread {
  /** How long its syncs take. Undefined while batches are committed in place. */
  readonly syncMs: number | undefined
  /** Undefined when this batch is better committed in place. */
  commit(batch: Batch): Promise<Committed> | undefined
}

interface Parts {
  engine: Engine
  heads: ChainHeads
  mark: HeadMark
  nodeId: string
  processId: string
}

const RETRY_MS = 500
/** Summing in bulk costs a fraction of updating the sums on every call. */
const FOLD_EVERY = 1024
/** On a disk this slow, the next batch does not wait for the last one's sync. Node has four threads for syncs. */
const SLOW_SYNC_MS = 4
const OVERLAPPING_SYNCS = 4
const ROWS_PER_BATCH = Math.ceil(MAX_BATCH / SLOTS)
/** How long the last commit speaks for the store's health. */
const FRESH_MS = 1000
/** About what a call writes. */
const PROBE = 'x'.repeat(16_000)

const NEVER_SENT: Settlement = { status: 'error', delivered: false, result: undefined, latencyMs: 0 }

/** Everything that one process appends to the ledger goes through here. */
export class LedgerWriter implements Committer {
  readonly group: GroupCommit
  thread: CommitThread | undefined
  readonly #parts: Parts
  readonly #db: Database
  readonly #batches: Batches
  #nextRow = newRowId()
  /** The rows of failed batches, which may have been committed all the same. */
  #inDoubt: [first: number, end: number][] = []
  #last: { at: number; failure?: unknown } = { at: Number.NEGATIVE_INFINITY }
  #probing: Promise<unknown> | undefined
  #isFolding = false
  #isClosed = false

  constructor(parts: Parts) {
    this.group = new GroupCommit(this, parts.nodeId)
    this.#parts = parts
    this.#batches = new Batches(parts.heads)
    this.#db = new Database(parts.engine)
  }

  get depth(): number {
    const onThread = this.thread?.syncMs
    if ((onThread ?? this.#parts.engine.syncMs) > SLOW_SYNC_MS) return OVERLAPPING_SYNCS
    // The thread signs one batch while the last one syncs.
    return onThread === undefined ? 1 : 2
  }

  async commit(writes: Write[]): Promise<Outcomes[keyof Outcomes][]> {
    const { engine, mark, nodeId, processId } = this.#parts
    const batch = { writes, nodeId, processId, firstRow: this.#nextRow, knownSeq: mark.seq }
    this.#nextRow += ROWS_PER_BATCH
    try {
      const committed = await (this.thread?.commit(batch) ??
        engine.batch((tx, isUndisturbed) => this.#batches.commit(batch, tx, isUndisturbed)))
      this.#last = { at: performance.now() }
      mark.advanceSoon(committed.reached.seq)
      this.#foldIfDue(committed.reached)
      return committed.outcomes
    } catch (failure) {
      this.#last = { at: performance.now(), failure }
      this.#doubt(batch)
      throw failure
    }
  }

  /** After a failure it keeps trying in the background. If this process ends first, recovery settles the hold. */
  settle(hold: Hold, settlement: Settlement): Promise<string | null> {
    const settled = this.group.write({ kind: 'settle', hold, settlement })
    settled.catch(() => this.#later(() => this.settle(hold, settlement)))
    return settled
  }

  /** Appends a record as part of a change. */
  async append(db: Database, tx: Transaction, event: LedgerEvent, nodeId: string = this.#parts.nodeId): Promise<void> {
    const isOwn = nodeId === this.#parts.nodeId
    const chain = await this.#parts.heads.open(tx, nodeId, isOwn ? this.#parts.mark.seq : 0)
    chain.append(event, Date.now())
    const reached = chain.save(tx)
    if (!isOwn) return
    db.afterCommit(() => {
      this.#parts.mark.advance(reached.seq)
      this.#foldIfDue(reached)
    })
  }

  /** Why the last commit failed. If there was none just now, it makes one. */
  async failure(): Promise<unknown> {
    if (performance.now() - this.#last.at > FRESH_MS) {
      this.#probing ??= this.#probe().catch(() => {})
      await this.#probing
      this.#probing = undefined
    }
    return this.#last.failure
  }

  /** Stops trying again, and gives a promise only if writes are still under way. */
  close(): Promise<void> | undefined {
    this.#isClosed = true
    return this.group.isIdle ? undefined : sleep(1).then(() => this.close())
  }

  #probe(): Promise<void> {
    const json = JSON.stringify(PROBE.replaceAll('x', String(Date.now() % 10)))
    const probe = this.#db.query
      .insertInto('documents')
      .values({ collection: 'probes', key: this.#parts.nodeId, json, expires_at: 0 })
      .onConflict((conflict) => conflict.columns(['collection', 'key']).doUpdateSet({ json }))
    return this.group.alongside(this.#db, [probe.compile()])
  }

  #foldIfDue({ chainId, seq, summedThrough }: Reached): void {
    if (seq - summedThrough < FOLD_EVERY || this.#isFolding) return
    this.#isFolding = true
    // The batch that folds read `summedThrough` before it did, so the flag outlasts that batch.
    const done = (): boolean => (this.#isFolding = false)
    this.group.alongside(this.#db, foldQueries(this.#db.query, chainId)).then(done, done)
  }

  #doubt({ writes, firstRow }: Batch): void {
    const last = this.#inDoubt.at(-1)
    if (last?.[1] === firstRow) last[1] += ROWS_PER_BATCH
    else if (writes.some(({ kind }) => kind === 'hold')) {
      this.#inDoubt.push([firstRow, firstRow + ROWS_PER_BATCH])
      if (!last) this.#later(() => this.#releaseDoubtful())
    }
  }

  /** The callers of such holds were refused, so nothing was sent and nothing is owed. */
  async #releaseDoubtful(): Promise<void> {
    const ranges = structuredClone(this.#inDoubt)
    try {
      for (const hold of await listHolds(this.#parts.engine, this.#parts.processId)) {
        if (ranges.some(([first, end]) => hold.row >= first && hold.row < end)) this.settle(hold, NEVER_SENT)
      }
      this.#inDoubt = this.#inDoubt.filter(([, end], index) => end !== ranges[index]?.[1])
    } finally {
      if (this.#inDoubt.length > 0) this.#later(() => this.#releaseDoubtful())
    }
  }

  #later(work: () => Promise<unknown>): void {
    setTimeout(() => this.#isClosed || work().catch(() => {}), RETRY_MS).unref()
  }
}
