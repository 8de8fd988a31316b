import { closeSync, fdatasync, fdatasyncSync, openSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { Problem } from '../../../problem.ts'
import { systemCause } from '../../../system-error.ts'
import type { BatchWork } from '../engine.ts'
import type { SqliteConnection } from './connection.ts'
import { sqliteCode } from './driver.ts'
import { explainSqliteError } from './errors.ts'

const LOCK_PATIENCE_MS = 3000
/** How long to wait behind a change of this very process. */
const OWN_PATIENCE_MS = 10_000

const fdatasyncInBackground = promisify(fdatasync)

/**
 * Durable transactions on one connection, which never block the event loop on a lock or a slow disk.
 *
 * SQLite runs in WAL mode with `synchronous=NORMAL`, and a transaction syncs the WAL itself before it resolves. That is
 * the one sync that `FULL` would add, made after the lock is given up, so the next transaction need not wait for it.
 */
export class SqliteWriter {
  readonly connection: SqliteConnection
  /** Whether a transaction is open on the connection. */
  isWriting = false
  /** About the quickest of the latest syncs, since one in the background also waits for a busy event loop. */
  syncMs = 1
  #lastSyncMs = Number.POSITIVE_INFINITY
  readonly #quickSyncMs: number
  /** Those who wait for the connection, while someone has it. */
  #waiting: Set<() => void> | undefined
  /** SQLite's `data_version`, which moves when another connection commits. */
  #versionOfLastBatch: number | undefined
  #wal: number | undefined

  /** A sync quicker than `quickSyncMs` is waited for in place, as handing it over would cost more. */
  constructor(connection: SqliteConnection, quickSyncMs: number) {
    this.connection = connection
    this.#quickSyncMs = quickSyncMs
  }

  get isIdle(): boolean {
    return this.#waiting === undefined
  }

  async transaction<T>(work: BatchWork<T>, isBatch = false): Promise<T> {
    const deadline = performance.now() + LOCK_PATIENCE_MS
    const result = await this.alone(async () => {
      for (let tries = 1; !this.#begin(deadline); tries++) await sleep(Math.min(tries, 10) * Math.random())
      return this.#commit(work, isBatch)
    })
    await this.sync()
    return result
  }

  /** Gives `work` the connection once those before it have finished. */
  async alone<T>(work: () => Promise<T>): Promise<T> {
    if (this.#waiting) await this.#turnIn(this.#waiting)
    this.#waiting ??= new Set()
    try {
      return await work()
    } finally {
      const [next] = this.#waiting
      if (next) next()
      else this.#waiting = undefined
    }
  }

  async sync(): Promise<void> {
    const { file } = this.connection
    const started = performance.now()
    try {
      // SQLite takes no lock on this file, so closing a descriptor of our own drops none.
      this.#wal ??= openSync(`${file}-wal`, 'r+')
      if (this.#lastSyncMs < this.#quickSyncMs) fdatasyncSync(this.#wal)
      else await fdatasyncInBackground(this.#wal)
    } catch (error) {
      throw new Problem('unavailable', `The store ${file} could not be synced (${systemCause(error)}).`)
    }
    this.#lastSyncMs = performance.now() - started
    this.syncMs = Math.min(this.#lastSyncMs, this.syncMs * 1.1 + 0.05)
  }

  /** Empties the WAL, where old copies of deleted rows linger. Returns false if readers kept it from finishing. */
  async scrub(): Promise<boolean> {
    const deadline = performance.now() + LOCK_PATIENCE_MS
    while ((await this.alone(async () => this.connection.value('PRAGMA wal_checkpoint(TRUNCATE)'))) !== 0) {
      if (performance.now() > deadline) return false
      await sleep(10 * Math.random())
    }
    return true
  }

  close(): void {
    if (this.#wal !== undefined) closeSync(this.#wal)
    this.#wal = undefined
    this.connection.close()
  }

  #turnIn(waiting: Set<() => void>): Promise<void> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        waiting.delete(proceed)
        reject(new Problem('unavailable', `The store ${this.connection.file} is busy with a long change; try again.`))
      }, OWN_PATIENCE_MS)
      const proceed = (): void => {
        waiting.delete(proceed)
        clearTimeout(timer)
        resolve()
      }
      waiting.add(proceed)
    })
  }

  #begin(deadline: number): boolean {
    try {
      this.connection.begin()
      this.isWriting = true
      return true
    } catch (error) {
      if (sqliteCode(error) === 'SQLITE_BUSY' && performance.now() < deadline) return false
      throw explainSqliteError(error, this.connection.file)
    }
  }

  async #commit<T>(work: BatchWork<T>, isBatch: boolean): Promise<T> {
    const before = this.#versionOfLastBatch
    this.#versionOfLastBatch = undefined
    try {
      const version = this.connection.value<number>('PRAGMA data_version')
      const result = await work(this.connection, version === before)
      this.connection.defer('COMMIT')
      if (isBatch) this.#versionOfLastBatch = version
      return result
    } catch (error) {
      // After a full disk or an I/O error SQLite has rolled back by itself.
      await this.connection.all('ROLLBACK').catch(() => {})
      throw error
    } finally {
      this.isWriting = false
    }
  }
}
