import { Problem } from '../../problem.ts'
import { Database, explainStoreError } from '../db/database.ts'
import { APPLICATION_ID, BACKUP_ID } from '../db/migrations.ts'
import { openSqlite, sqliteCode } from '../db/sqlite.ts'
import { writeWhole } from '../files.ts'
import type { Store } from '../store.ts'
import { type ChainSummary, checkChain, checkPages } from './integrity.ts'

/** Copies one moment of a database, which others may be writing to, into an empty file. */
function snapshot(db: Database, draft: string): void {
  try {
    db.sql('VACUUM INTO ?').run(draft)
  } catch (error) {
    if (!['SQLITE_FULL', 'SQLITE_IOERR'].includes(sqliteCode(error) ?? '')) throw error
    throw new Problem('unavailable', `Cannot copy ${db.file} to ${draft}; check the disk and its free space.`)
  }
}

/** Writes the store to one private file, and reads it all back before giving it its name. */
export function writeBackup(store: Store, file: string, onProgress: (fraction: number) => void): Promise<ChainSummary> {
  return writeWhole(file, async (draft) => {
    snapshot(store.db, draft)
    // The copy must hold no record that a power cut could take back from the store.
    await store.db.sync()
    const copy = new Database(openSqlite(draft), draft, `the copy of ${store.db.file}`)
    try {
      copy.exec(`PRAGMA application_id = ${BACKUP_ID}`)
      checkPages(copy)
      return checkChain(copy, onProgress)
    } finally {
      copy.close()
    }
  })
}

/** Copies a backup, or a store that was kept aside, into an empty file that can be opened as a store. */
export function unpackBackup(file: string, draft: string): void {
  const notBackup = new Problem('unavailable', `${file} is damaged or is not a sablegw backup.`)
  let source: Database | undefined
  try {
    source = new Database(openSqlite(file, { readonly: true }), file)
    if (![BACKUP_ID, APPLICATION_ID].includes(source.value('PRAGMA application_id') as number)) throw notBackup
    snapshot(source, draft)
  } catch (error) {
    const isUnreadable = ['SQLITE_CORRUPT', 'SQLITE_NOTADB', 'SQLITE_CONSTRAINT'].includes(sqliteCode(error) ?? '')
    throw isUnreadable ? notBackup : explainStoreError(error, file)
  } finally {
    source?.close()
  }
  const copy = openSqlite(draft)
  copy.exec(`PRAGMA application_id = ${APPLICATION_ID}`)
  copy.close()
}
