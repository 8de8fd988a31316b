import type { SqliteWriter } from '../db/sqlite/writer.ts'
import type { Home } from '../home.ts'
import type { CommitThread } from '../ledger/ledger-writer.ts'
import type { Batch, Committed } from '../ledger/writes.ts'
import { Thread } from './thread.ts'

/** Once calls have overlapped, the gateway counts as busy for this long. */
const BUSY_MS = 50
/** About the thousand pages after which SQLite would checkpoint by itself. */
const COMMITS_PER_CHECKPOINT = 128

/**
 * Commits, signs and checkpoints off the thread that serves requests. A lone call has nobody to hold up and is quicker
 * without the hop, so it is committed in place, and a gateway that is never busy never starts the thread.
 */
export class WriterThread implements CommitThread {
  syncMs: number | undefined
  readonly #home: Home
  readonly #inPlace: SqliteWriter
  readonly #onFault: (error: unknown) => void
  #thread: Thread | undefined
  #isReady = false
  #busyUntil = 0
  #commitsInPlace = 0
  #commitsOnThread = 0

  constructor(home: Home, inPlace: SqliteWriter, onFault: (error: unknown) => void) {
    this.#home = home
    this.#inPlace = inPlace
    this.#onFault = onFault
    // Left on, but late, for when the thread cannot keep up or start.
    inPlace.connection.script('PRAGMA wal_autocheckpoint = 4000')
  }

  commit(batch: Batch): Promise<Committed> | undefined {
    const now = performance.now()
    if (batch.writes.length > 1) this.#busyUntil = now + BUSY_MS
    const thread = now < this.#busyUntil || this.#commitsOnThread > 0 ? this.#ready() : undefined
    // While a change has the file, waiting behind it here is fairer than polling its lock from there.
    if (thread && this.#inPlace.isIdle) return this.#commitOn(thread, batch)
    this.syncMs = undefined
    if (++this.#commitsInPlace % COMMITS_PER_CHECKPOINT === 0)
      this.#ready()
        ?.request('checkpoint')
        .catch(() => {})
    return undefined
  }

  close(): Promise<void> | undefined {
    return this.#thread?.close()
  }

  async #commitOn(thread: Thread, batch: Batch): Promise<Committed> {
    this.#commitsOnThread++
    const committed = await thread.request('commit', JSON.stringify(batch)).finally(() => this.#commitsOnThread--)
    this.syncMs = committed.syncMs
    return committed
  }

  /** Starts it on first need. Until it is ready, and if it fails, the work is done in place. */
  #ready(): Thread | undefined {
    if (!this.#thread) {
      this.#thread = new Thread(this.#home)
      this.#thread.request('prepare').then(() => (this.#isReady = true), this.#onFault)
    }
    return this.#isReady && !this.#thread.failure ? this.#thread : undefined
  }
}
