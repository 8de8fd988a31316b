import { closeSync, fdatasync, fdatasyncSync, openSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { Problem } from '../../problem.ts'
import { systemCause } from '../../system-error.ts'
import { type Sqlite, type Statement, sqliteCode } from './sqlite.ts'

const LOCK_PATIENCE_MS = 3000
/** A sync this quick costs less than handing it to another thread and back. */
const QUICK_SYNC_MS = 0.4

const fdatasyncInBackground = promisify(fdatasync)

/** Says in one sentence why the store failed. Any other error comes back as it is. */
export function explainStoreError(error: unknown, file: string): unknown {
  const causes: Record<string, string> = {
    SQLITE_BUSY: 'is locked by another program; try again when it has finished',
    SQLITE_FULL: 'cannot grow because the disk is full; free some space',
    SQLITE_CORRUPT: 'is damaged; keep the file and run "sablegw restore" with a backup',
    SQLITE_NOTADB: 'is damaged or is not a sablegw store; keep the file and run "sablegw restore" with a backup',
    SQLITE_IOERR: 'could not be read or written; check the disk and its free space',
    SQLITE_READONLY: 'is read-only; check its owner and permissions',
    SQLITE_CANTOPEN: 'cannot be opened; check its owner and permissions',
  }
  const cause = causes[sqliteCode(error) ?? '']
  return cause ? new Problem('unavailable', `The store ${file} ${cause}.`) : error
}

/** Something held in memory that must reach the store with the transaction, or be forgotten. */
export interface WriteCache {
  /** Another process wrote, or a transaction of ours was rolled back. */
  forget(): void
  flush?(): void
}

/**
 * One connection, with durable transactions that never block the event loop on a lock or a slow disk.
 *
 * SQLite runs in WAL mode with `synchronous=NORMAL`, and `write` syncs the WAL itself before it resolves. That is the
 * one sync that `FULL` would add, moved off the thread that serves requests.
 */
export class Database {
  readonly file: string
  /** What messages call it, which for a copy is the file that it came from. */
  readonly name: string
  readonly #sqlite: Sqlite
  readonly #statements = new Map<string, Statement>()
  readonly #caches: WriteCache[] = []
  #dataVersion: unknown
  #isWriting = false
  #wal: number | undefined
  #lastSyncMs = Number.POSITIVE_INFINITY

  constructor(sqlite: Sqlite, file: string, name: string = file) {
    this.#sqlite = sqlite
    this.file = file
    this.name = name
  }

  sql(text: string): Statement {
    let statement = this.#statements.get(text)
    if (!statement) {
      statement = this.#sqlite.prepare(text)
      this.#statements.set(text, statement)
    }
    return statement
  }

  /** The only column of the first row. */
  value<T>(text: string, ...params: (string | number | null)[]): T | undefined {
    const row = this.sql(text).get(...params)
    return row ? (Object.values(row)[0] as T) : undefined
  }

  exec(text: string): void {
    this.#sqlite.exec(text)
  }

  register(cache: WriteCache): void {
    this.#caches.push(cache)
  }

  /** Runs `work` in a transaction and resolves once it is on disk. If `work` throws, nothing is written. */
  async write<T>(work: () => T | Promise<T>): Promise<T> {
    const deadline = Date.now() + LOCK_PATIENCE_MS
    for (let tries = 1; !this.#begin(deadline); tries++) await sleep(Math.min(tries, 10) * Math.random())
    const result = await this.#commit(work)
    await this.sync()
    return result
  }

  async joinOrWrite<T>(work: () => T): Promise<T> {
    return this.#isWriting ? work() : this.write(work)
  }

  /** Makes all that is committed durable, whichever process wrote it. */
  async sync(): Promise<void> {
    // SQLite takes no lock on this file, so closing a descriptor of our own drops none.
    this.#wal ??= openSync(`${this.file}-wal`, 'r+')
    const started = performance.now()
    try {
      if (this.#lastSyncMs < QUICK_SYNC_MS) fdatasyncSync(this.#wal)
      else await fdatasyncInBackground(this.#wal)
    } catch (error) {
      throw new Problem('unavailable', `The store ${this.file} could not be synced (${systemCause(error)}).`)
    }
    this.#lastSyncMs = performance.now() - started
  }

  /** Empties the WAL, where old copies of deleted rows linger. Returns false if readers kept it from finishing. */
  async scrub(): Promise<boolean> {
    const deadline = Date.now() + LOCK_PATIENCE_MS
    while (this.value<number>('PRAGMA wal_checkpoint(TRUNCATE)') !== 0) {
      if (Date.now() > deadline) return false
      await sleep(10 * Math.random())
    }
    return true
  }

  close(): void {
    if (this.#wal !== undefined) closeSync(this.#wal)
    this.#wal = undefined
    this.#sqlite.close()
  }

  #begin(deadline: number): boolean {
    if (this.#isWriting) return false
    try {
      this.sql('BEGIN IMMEDIATE').run()
      this.#isWriting = true
      return true
    } catch (error) {
      if (sqliteCode(error) === 'SQLITE_BUSY' && Date.now() < deadline) return false
      throw explainStoreError(error, this.file)
    }
  }

  async #commit<T>(work: () => T | Promise<T>): Promise<T> {
    try {
      const dataVersion = this.value('PRAGMA data_version')
      if (dataVersion !== this.#dataVersion) for (const cache of this.#caches) cache.forget()
      this.#dataVersion = dataVersion
      const result = await work()
      for (const cache of this.#caches) cache.flush?.()
      this.sql('COMMIT').run()
      return result
    } catch (error) {
      this.#dataVersion = undefined
      try {
        this.sql('ROLLBACK').run()
      } catch {
        // After a full disk or an I/O error SQLite has rolled back by itself.
      }
      throw explainStoreError(error, this.file)
    } finally {
      this.#isWriting = false
    }
  }
}
