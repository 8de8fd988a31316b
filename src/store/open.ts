import { closeSync, existsSync, openSync, statSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { Problem } from '../problem.ts'
import { Database, explainStoreError } from './db/database.ts'
import { APPLICATION_ID, BACKUP_ID, MIGRATIONS } from './db/migrations.ts'
import { openSqlite, sqliteCode } from './db/sqlite.ts'
import { type Home, makePrivateFolder } from './home.ts'
import { Store } from './store.ts'
import { finishRotation } from './upkeep/rotation.ts'
import { createMasterKey, readMasterKey } from './vault/master-key.ts'
import { listSigners } from './vault/signers.ts'

export interface OpenOptions {
  /** Called when this very process made the master key. */
  onNewMasterKey?: (file: string) => void
}

/** Opens a home's store, making or migrating it as needed, and settles what dead processes left behind. */
export async function openStore(home: Home, { onNewMasterKey }: OpenOptions = {}): Promise<Store> {
  await prepareFile(home)
  const db = await connect(home.storeFile)
  const store = new Store(home, db)
  try {
    const version = formatVersion(db)
    if (version > 0) store.vault.unlock()
    if (version < MIGRATIONS.length && (await db.write(() => setUp(store)))) onNewMasterKey?.(home.masterKeyFile)
  } catch (error) {
    store.close()
    throw explainStoreError(error, home.storeFile)
  }
  // A full or locked store must still open for reading. A later attempt recovers.
  await finishRotation(store).catch(() => {})
  await store.ledger.recover().catch(() => {})
  return store
}

/** The public keys that a home has signed with. Makes nothing and needs no master key. */
export async function readSigners(home: Home): Promise<string[]> {
  if (!existsSync(home.storeFile) || statSync(home.storeFile).size === 0) return []
  const db = await connect(home.storeFile)
  try {
    return formatVersion(db) === 0 ? [] : listSigners(db).map(({ signer }) => signer)
  } catch (error) {
    throw explainStoreError(error, home.storeFile)
  } finally {
    db.close()
  }
}

/** Connects to an existing file. One that is not ours, or is from a newer version, is refused untouched. */
export async function connect(file: string, name: string = file): Promise<Database> {
  for (let tries = 1; ; tries++) {
    let db: Database | undefined
    try {
      db = new Database(openSqlite(file), file, name)
      // It lets a prune give space back, and can only be chosen before the first write.
      if (formatVersion(db) === 0) db.exec('PRAGMA auto_vacuum = INCREMENTAL')
      db.exec(
        'PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY',
      )
      // The operating system caches the file too, and every commit walks SQLite's own cache.
      db.exec('PRAGMA cache_size = -2000')
      return db
    } catch (error) {
      db?.close()
      // Another process locks the whole file for a moment as it opens first or closes last.
      if (sqliteCode(error) !== 'SQLITE_BUSY' || tries === 300) throw explainStoreError(error, file)
      await sleep(20 * Math.random())
    }
  }
}

async function prepareFile({ folder, storeFile, masterKeyFile }: Home): Promise<void> {
  if (!existsSync(storeFile)) {
    makePrivateFolder(folder)
    // SQLite gives the WAL and its index the mode of this file.
    closeSync(openSync(storeFile, 'a', 0o600))
    return
  }
  // Another process's new file is empty for an instant. Starting afresh on an emptied one would hide the loss.
  for (let waited = 0; existsSync(masterKeyFile) && statSync(storeFile).size === 0; waited++) {
    if (waited === 20) {
      const remedy = 'run "sablegw restore" with a backup, or delete it to start afresh'
      throw new Problem('unavailable', `The store ${storeFile} is damaged (it is empty); ${remedy}.`)
    }
    await sleep(50)
  }
}

/** Throws unless this version of the program can use the file. */
export function formatVersion(db: Database): number {
  const { version, owner, tables } = db
    .sql(`SELECT user_version AS version, application_id AS owner, (SELECT count(*) FROM sqlite_schema) AS tables
          FROM pragma_user_version, pragma_application_id`)
    .get() as { version: number; owner: number; tables: number }
  if (version > MIGRATIONS.length) {
    throw new Problem(
      'unavailable',
      `The store ${db.name} was made by a newer sablegw (format ${version}); upgrade to open it.`,
    )
  }
  if (owner === BACKUP_ID) {
    throw new Problem('unavailable', `${db.file} is a backup; run "sablegw restore ${db.file}" to make it the store.`)
  }
  if (tables > 0 && (owner !== APPLICATION_ID || version === 0)) {
    throw new Problem('unavailable', `${db.file} is not a sablegw store; move it away or choose another home.`)
  }
  return version
}

/** Must run inside a transaction. Returns the version that it found, as another process may have come first. */
export function migrate(db: Database): number {
  const version = formatVersion(db)
  for (const migration of MIGRATIONS.slice(version)) db.exec(migration)
  db.exec(`PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${MIGRATIONS.length}`)
  return version
}

/** Returns whether it made a master key. */
function setUp(store: Store): boolean {
  if (migrate(store.db) > 0) return false
  const given = readMasterKey(store.home.masterKeyFile)
  store.vault.rekey(given ?? createMasterKey(store.home.masterKeyFile))
  store.signers.rotate()
  return !given
}
