import { randomBytes } from 'node:crypto'
import { existsSync, rmSync, statfsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Home } from '../home.ts'

/** Room for SQLite's log to be written back, and for one step of a prune. */
const RESERVE_BYTES = 4 << 20

const reserveFile = ({ folder }: Home): string => join(folder, 'reserve')

export function freeBytes({ folder }: Home): number {
  const { bavail, bsize } = statfsSync(folder)
  return bavail * bsize
}

export const isShortOfSpace = (home: Home): boolean => freeBytes(home) < 16 * RESERVE_BYTES

/** Deleting rows takes space before it frees any, so some is set aside while the disk still has it. */
export function keepReserve(home: Home): void {
  if (existsSync(reserveFile(home))) return
  try {
    // Random, since a file system that compresses would set nothing aside for zeros.
    const bytes = randomBytes(Math.min(RESERVE_BYTES, Math.floor(freeBytes(home) / 4)))
    if (bytes.length >= RESERVE_BYTES / 4) writeFileSync(reserveFile(home), bytes, { mode: 0o600 })
  } catch {
    // The store works without it, and the next command tries again.
  }
}

/** Empties the file but leaves it, so that no other command takes the space back while `work` runs. */
export async function usingReserve<T>(home: Home, work: () => Promise<T>): Promise<T> {
  if (!existsSync(reserveFile(home)) || !isShortOfSpace(home)) return work()
  writeFileSync(reserveFile(home), '')
  try {
    return await work()
  } finally {
    rmSync(reserveFile(home), { force: true })
    keepReserve(home)
  }
}
