import { randomBytes } from 'node:crypto'
import { existsSync, rmSync, statfsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Home } from '../home.ts'

/** Room for SQLite's log to be written back, and for one step of a prune. */
const RESERVE_BYTES = 4 << 20

const reserveFile = ({ folder }: Home): string => join(folder, 'reserve')

/** Deleting rows takes space before it frees any, so some is set aside while the disk still has it. */
export function keepReserve(home: Home): void {
  if (existsSync(reserveFile(home))) return
  try {
    const { bavail, bsize } = statfsSync(home.folder)
    // Random, since a file system that compresses would set nothing aside for zeros.
    if (bavail * bsize > 2 * RESERVE_BYTES)
      writeFileSync(reserveFile(home), randomBytes(RESERVE_BYTES), { mode: 0o600 })
  } catch {
    // The store works without it, and the next command tries again.
  }
}

export function releaseReserve(home: Home): void {
  rmSync(reserveFile(home), { force: true })
}
