import { closeSync, fsyncSync, openSync, renameSync, rmSync } from 'node:fs'
import { dirname } from 'node:path'
import { Problem } from '../problem.ts'
import { systemCause } from '../system-error.ts'

function sync(path: string, flags: string): void {
  const descriptor = openSync(path, flags)
  try {
    fsyncSync(descriptor)
  } finally {
    closeSync(descriptor)
  }
}

/** Makes a file's creation or renaming durable. Windows has no way to sync a folder. */
export function syncFolderOf(file: string): void {
  if (process.platform !== 'win32') sync(dirname(file), 'r')
}

/** Tells apart the files that are kept aside, and sorts by time. */
export const timeStamp = (): string => new Date().toISOString().replace(/[-:.]/g, '')

/** `fill` gets an empty private draft, which replaces `file` only once it is whole and on disk. */
export async function writeWhole<T>(file: string, fill: (draft: string) => Promise<T>): Promise<T> {
  const draft = `${file}.${timeStamp()}.partial`
  try {
    closeSync(openSync(draft, 'wx', 0o600))
  } catch (error) {
    throw explainWriteError(error, file)
  }
  try {
    const result = await fill(draft)
    sync(draft, 'r+')
    renameSync(draft, file)
    syncFolderOf(file)
    return result
  } catch (error) {
    rmSync(draft, { force: true })
    throw explainWriteError(error, file)
  }
}

function explainWriteError(error: unknown, file: string): unknown {
  const { syscall } = error as NodeJS.ErrnoException
  return syscall ? new Problem('unavailable', `Cannot write ${file} (${systemCause(error)}).`) : error
}
