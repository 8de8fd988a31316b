import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { makePrivateFolder } from '../../home.ts'
import type { Liveness } from '../engine.ts'
import { openSqlite, type Sqlite, sqliteCode } from './driver.ts'

/**
 * Each process holds SQLite's lock on a file of its own, which the operating system frees when it dies. Unlike a
 * process id or a heartbeat, that stays true across containers, reboots and suspension.
 */
export class FileLiveness implements Liveness {
  readonly #folder: string
  #own: { id: string; lock: Sqlite } | undefined

  constructor(folder: string) {
    this.#folder = folder
  }

  async enter(id: string): Promise<void> {
    makePrivateFolder(this.#folder)
    const file = join(this.#folder, id)
    for (; ; await sleep(5)) {
      writeFileSync(file, '', { mode: 0o600 })
      const lock = tryLock(file)
      // Another process may have swept the file away in the instant before it was locked.
      if (lock && existsSync(file)) {
        this.#own = { id, lock }
        return
      }
      lock?.close()
    }
  }

  async isAlive(id: string): Promise<boolean> {
    return this.#holdsLock(id)
  }

  /** Removes the lock file of a process that it finds dead. */
  #holdsLock(id: string): boolean {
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

  async list(): Promise<string[]> {
    const ids = existsSync(this.#folder) ? readdirSync(this.#folder) : []
    return ids.filter((id) => /^proc_\w+$/.test(id) && this.#holdsLock(id))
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
