/** A backup is a SQLite store with a mark of its own, whichever engine it came from. */
import { existsSync } from 'node:fs'
import { Problem } from '../../problem.ts'
import { openSqlite, sqliteCode } from '../db/sqlite/driver.ts'
import { explainSqliteError } from '../db/sqlite/errors.ts'
import { APPLICATION_ID, BACKUP_ID } from '../db/sqlite/migrations.ts'
import { writeWhole } from '../files.ts'
import type { Home } from '../home.ts'
import { openStoreFile, readSigners } from '../open.ts'
import type { Store } from '../store.ts'
import { copyTables } from './copy-tables.ts'
import { checkChain, checkPages, type LedgerSummary } from './integrity.ts'

/** Opening would make an empty store, which would pass for a sound one. */
export async function hasStore(home: Home): Promise<boolean> {
  return home.databaseUrl ? (await readSigners(home)).length > 0 : existsSync(home.storeFile)
}

/** Copies one moment of a SQLite file, which others may be writing to, into an empty one. */
function copyFile(file: string, draft: string): void {
  const source = openSqlite(file, { readonly: true })
  try {
    source.exec('PRAGMA busy_timeout = 3000')
    const { application_id } = source.prepare('PRAGMA application_id').get() as { application_id: number }
    if (application_id !== BACKUP_ID && application_id !== APPLICATION_ID) throw notBackup(file)
    source.prepare('VACUUM INTO ?').run(draft)
  } catch (error) {
    if (!['SQLITE_FULL', 'SQLITE_IOERR'].includes(sqliteCode(error) ?? '')) throw error
    throw new Problem('unavailable', `Cannot copy ${file} to ${draft}; check the disk and its free space.`)
  } finally {
    source.close()
  }
  markAs(draft, APPLICATION_ID)
}

const notBackup = (file: string): Problem =>
  new Problem('unavailable', `${file} is damaged or is not a sablegw backup.`)

/** Also makes it a single file, with no log beside it. */
function markAs(file: string, id: number): void {
  const sqlite = openSqlite(file)
  try {
    sqlite.exec(`PRAGMA journal_mode = DELETE; PRAGMA application_id = ${id}`)
  } finally {
    sqlite.close()
  }
}

/** Writes the store to one private file, which gets its name only after `check` has read it back. */
export function copyStore<T>(store: Store, file: string, check: (copy: Store) => Promise<T>): Promise<T> {
  const { db, home } = store
  return writeWhole(file, async (draft) => {
    try {
      if (db.engine === 'sqlite') copyFile(home.storeFile, draft)
      // The copy must hold no record that a power cut could take back from the store.
      await db.sync()
      const copy = await openStoreFile(home, draft, `the copy of ${db.name}`)
      const filled = db.engine === 'sqlite' ? Promise.resolve() : copyTables(db, copy.db)
      const result = await filled.then(() => check(copy)).finally(() => copy.close())
      markAs(draft, BACKUP_ID)
      return result
    } catch (error) {
      throw explainSqliteError(error, db.name)
    }
  })
}

export function writeBackup(
  store: Store,
  file: string,
  onProgress: (fraction: number) => void,
): Promise<LedgerSummary> {
  return copyStore(store, file, async ({ db }) => {
    await checkPages(db)
    return checkChain(db, onProgress)
  })
}

/** Copies a backup, or a store that was kept aside, into an empty file, and opens that in the current format. */
export function unpackBackup(home: Home, file: string, draft: string): Promise<Store> {
  try {
    copyFile(file, draft)
  } catch (error) {
    const isUnreadable = ['SQLITE_CORRUPT', 'SQLITE_NOTADB', 'SQLITE_CONSTRAINT'].includes(sqliteCode(error) ?? '')
    throw isUnreadable ? notBackup(file) : explainSqliteError(error, file)
  }
  return openStoreFile(home, draft, file)
}
