import { readFileSync, statSync } from 'node:fs'
import { Problem } from '../../../problem.ts'
import { sqliteCode } from './driver.ts'

const CAUSES: Record<string, string> = {
  SQLITE_FULL: 'cannot grow because the disk is full; free some space, as "sablegw prune" does',
  SQLITE_CORRUPT: 'is damaged; keep the file and run "sablegw restore" with a backup',
  SQLITE_NOTADB: 'is damaged or is not a sablegw store; keep the file and run "sablegw restore" with a backup',
  SQLITE_IOERR: 'could not be read or written; check the disk and its free space',
  SQLITE_READONLY: 'is read-only; check its owner and permissions',
  SQLITE_CANTOPEN: 'cannot be opened; check its owner and permissions',
}

/** The byte of the `-shm` file that a writer locks. https://sqlite.org/walformat.html#wal_locks */
const WRITE_LOCK_BYTE = 120

/** Says in one sentence why the store failed. Any other error comes back as it is. */
export function explainSqliteError(error: unknown, file: string): unknown {
  const code = sqliteCode(error) ?? ''
  const cause = code === 'SQLITE_BUSY' ? `is locked by ${lockHolder(file)}` : CAUSES[code]
  return cause ? Object.assign(new Problem('unavailable', `The store ${file} ${cause}.`), { cause: error }) : error
}

/** The id of the process whose lock caused this failure, if that is its cause. Between threads, only the text is kept. */
export const lockingProcess = (error: unknown): string | undefined =>
  error instanceof Problem ? / is locked by process (\d+)/.exec(error.message)?.[1] : undefined

/** Only Linux says who holds a lock. A process's arguments may hold a secret, so they are left out. */
function lockHolder(file: string): string {
  try {
    const { ino } = statSync(`${file}-shm`, { bigint: true })
    const lock = new RegExp(`WRITE +(\\d+) \\w+:\\w+:${ino} ${WRITE_LOCK_BYTE} `)
    const pid = lock.exec(readFileSync('/proc/locks', 'utf8'))?.[1]
    const [, name, state] = /\((.*)\) (\w)/s.exec(readFileSync(`/proc/${pid}/stat`, 'utf8')) ?? []
    const remedy = state === 'T' ? ', which is suspended; resume it or end it' : '; try again when it has finished'
    return `process ${pid} (${name})${remedy}`
  } catch {
    return `another program, which "lsof ${file}" names; try again when it has finished`
  }
}
