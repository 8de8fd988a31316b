import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { makePrivateFolder } from '../home.ts'
import { newId } from '../ids.ts'
import { openSqlite, type Sqlite, sqliteCode } from './sqlite.ts'

/**
 * Tells which processes on a home are alive. Each holds SQLite's lock on a file of its own, which the operating system
 * frees when it dies. Unlike a process id or a heartbeat, that stays true across containers, reboots and suspension.
 */
export class Presence {
  readonly #folder: string
  #own: { id: string; lock: Sqlite } | undefined

  constructor(folder: string) {
    this.#folder = folder
  }

  /** This process's id, taking its lock on first use. */
  enter(): string {
    while (!this.#own) {
      makePrivateFolder(this.#folder)
      const id = newId('proc')
      const file = join(this.#folder, id)
      writeFileSync(file, '', { mode: 0o600 })
      const lock = tryLock(file)
      // Another process may have swept the file away in the instant before it was locked.
      if (lock && existsSync(file)) this.#own = { id, lock }
      else lock?.close()
    }
    return this.#own.id
  }

  /** Removes the lock file of a process that it finds dead. */
  isAlive(id: string): boolean {
    if (id === this.#own?.id) return true
    const file = join(this.#folder, id)
    if (!existsSync(file)) return false
    const lock = tryLock(file)
    if (!lock) return true
    // Windows cannot remove an open file; elsewhere removing it under the lock closes a race with `enter`.
    if (process.platform === 'win32') lock.close()
    rmSync(file, { force: true })
    if (process.platform !== 'win32') lock.close()
    return false
  }

  /** The live processes other than this one. */
  others(): string[] {
    const ids = existsSync(this.#folder) ? readdirSync(this.#folder) : []
    return ids.filter((id) => /^proc_\w+$/.test(id) && id !== this.#own?.id && this.isAlive(id))
  }

  leave(): void {
    if (!this.#own) return
    this.#own.lock.close()
    rmSync(join(this.#folder, this.#own.id), { force: true })
    this.#own = undefined
  }
}

function tryLock(file: string): Sqlite | undefined {
  const lock = openSqlite(file)
  try {
    lock.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE')
    return lock
  } catch (error) {
    lock.close()
    if (sqliteCode(error) === 'SQLITE_BUSY') return undefined
    throw error
  }
}
