import { existsSync, linkSync, renameSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { Problem } from '../../problem.ts'
import { Database } from '../db/database.ts'
import { Presence } from '../db/presence.ts'
import { openSqlite, sqliteCode } from '../db/sqlite.ts'
import { timeStamp } from '../files.ts'
import type { Home } from '../home.ts'
import { formatVersion } from '../open.ts'
import { Store } from '../store.ts'

const inUse = ({ folder }: Home): Problem =>
  new Problem('conflict', `Another process is using ${folder}; stop "serve", "run" and other commands first.`)

export function refuseIfInUse(home: Home): void {
  if (new Presence(home.locksFolder).others().length > 0) throw inUse(home)
}

/** The store that a restore replaces. It may be missing or damaged. */
export class ReplacedStore {
  readonly #home: Home
  #db: Database | undefined

  constructor(home: Home) {
    this.#home = home
  }

  /** Shuts every other process out until `release`. SQLite leaves WAL mode only when no one else has the file open. */
  async seize(): Promise<void> {
    const file = this.#home.storeFile
    if (!existsSync(file)) return
    for (let tries = 0; tries < 20; tries++, await sleep(50)) {
      try {
        this.#db = new Database(openSqlite(file), file)
        this.#db.exec('PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE')
        if (this.#db.value('PRAGMA journal_mode') === 'delete') return
      } catch (error) {
        if (sqliteCode(error) !== 'SQLITE_BUSY') return this.release()
      }
      this.release()
    }
    throw inUse(this.#home)
  }

  /** Undefined if the store is in no state to answer. */
  read<T>(reader: (store: Store) => T): T | undefined {
    try {
      return this.#db && formatVersion(this.#db) > 0 ? reader(new Store(this.#home, this.#db)) : undefined
    } catch {
      return undefined
    }
  }

  /** Gives the store a second name, so that its first never stands empty, and returns that name. */
  keepAside(): string | null {
    const file = this.#home.storeFile
    const aside = `${file}.replaced-${timeStamp()}`
    // Windows cannot replace an open file. There the renaming itself fails if another process opens it.
    if (process.platform === 'win32') this.release()
    const exists = existsSync(file)
    if (exists) linkSync(file, aside)
    // SQLite would apply a log that is left over to the restored store.
    for (const log of ['-wal', '-shm', '-journal']) if (existsSync(file + log)) renameSync(file + log, aside + log)
    return exists ? aside : null
  }

  release(): void {
    this.#db?.close()
    this.#db = undefined
  }
}
