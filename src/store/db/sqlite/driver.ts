import { dirname } from 'node:path'
import Database from 'better-sqlite3'
import { sqliteAddon } from '../../addons.ts'

export interface Prepared {
  /** Whether it gives rows. Deno's driver does not say, and lets `all` run anything. */
  reader?: boolean
  run(...parameters: unknown[]): { changes: number }
  get(...parameters: unknown[]): unknown
  all(...parameters: unknown[]): unknown[]
}

/** What both drivers offer. Deno's reads a blob as a plain `Uint8Array`, and text only up to its first NUL. */
export interface Sqlite {
  exec(sql: string): void
  prepare(sql: string): Prepared
  close(): void
}

interface BuiltinSqlite {
  DatabaseSync: new (path: string, options: object) => Sqlite
}

/** Opens a database that never waits for a lock, since waiting would stall every other request. */
export function openSqlite(
  path: string,
  { readonly = false, uri = path }: { readonly?: boolean; uri?: string } = {},
): Sqlite {
  if ('Deno' in globalThis) {
    const { DatabaseSync } = process.getBuiltinModule('node:sqlite') as BuiltinSqlite
    return new DatabaseSync(uri, { readOnly: readonly, timeout: 0, allowUnknownNamedParameters: true })
  }
  // The driver takes a loaded addon as well as a path, though its types say only the latter.
  const nativeBinding = sqliteAddon(dirname(path)) as unknown as string
  return new Database(uri, { readonly, timeout: 0, nativeBinding }) as Sqlite
}

// The results that a caller can act on: name, number and SQLite's fixed wording. https://sqlite.org/rescode.html
const RESULTS: [name: string, number: number, wording: string][] = [
  ['SQLITE_BUSY', 5, 'database is locked'],
  ['SQLITE_LOCKED', 6, 'database table is locked'],
  ['SQLITE_NOMEM', 7, 'out of memory'],
  ['SQLITE_READONLY', 8, 'attempt to write a readonly database'],
  ['SQLITE_IOERR', 10, 'disk I/O error'],
  ['SQLITE_CORRUPT', 11, 'malformed'],
  ['SQLITE_FULL', 13, 'database or disk is full'],
  ['SQLITE_CANTOPEN', 14, 'unable to open database'],
  ['SQLITE_CONSTRAINT', 19, 'constraint failed'],
  ['SQLITE_NOTADB', 26, 'file is not a database'],
]

/** The primary result code of an error from either driver: `SQLITE_BUSY` for `SQLITE_BUSY_SNAPSHOT` too. */
export function sqliteCode(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined
  const { code = '', errcode, message } = error as Error & { code?: string; errcode?: number }
  if (code !== 'ERR_SQLITE_ERROR') return /^SQLITE_[A-Z]+/.exec(code)?.[0]
  // Deno gives no number for a failure to open or of `exec`.
  const result = RESULTS.find(([, number, wording]) =>
    errcode ? (errcode & 0xff) === number : message.includes(wording),
  )
  return result?.[0] ?? 'SQLITE_ERROR'
}
