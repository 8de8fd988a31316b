import { closeSync, existsSync, openSync, statSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { Problem } from '../problem.ts'
import type { Engine } from './db/engine.ts'
import { connectSqlite } from './db/sqlite/connect.ts'
import { SqliteEngine } from './db/sqlite/engine.ts'
import { FORMAT } from './db/tables.ts'
import { type Mark, readHeadMark } from './head-mark.ts'
import { type Home, makePrivateFolder } from './home.ts'
import { refuseOlderCopy, refuseOlderFileUnderLog, storeIsGone } from './older-copy.ts'
import { Shared } from './shared.ts'
import { Store } from './store.ts'
import { keepReserve } from './upkeep/reserve.ts'
import { finishRotation } from './upkeep/rotation.ts'
import { createMasterKey, readMasterKey } from './vault/master-key.ts'
import { listSigners } from './vault/signers.ts'

export interface OpenOptions {
  /** Called when this very process made the master key. */
  onNewMasterKey?: (file: string) => void
}

/** A receipt holds it as it is, and a file name or a terminal may too. */
const NODE_ID = /^\w[\w.-]{0,127}$/

/** Opens a home's store, making or migrating it as needed, and settles what dead processes left behind. */
export async function openStore(home: Home, { onNewMasterKey }: OpenOptions = {}): Promise<Store> {
  const mark = readHeadMark(home)
  if (!home.databaseUrl) await prepareFile(home, mark)
  else if (!existsSync(home.folder)) makePrivateFolder(home.folder)
  const shared = new Shared(home, await connectEngine(home))
  const store = new Store(shared)
  try {
    const { engine } = shared
    const format = await engine.format()
    // A store is left as it is unless its master key is at hand.
    if (format > 0 && format < FORMAT) await store.vault.unlock()
    if (format < FORMAT) await engine.migrate()
    if (await isEmpty(store)) {
      if (mark) throw storeIsGone(home, engine.name, mark)
      if (await store.change(({ store }) => setUp(store))) onNewMasterKey?.(home.masterKeyFile)
    }
    await store.vault.unlock()
    const { origin, seq } = await refuseOlderCopy(store, mark)
    shared.mark.start(origin, seq)
    await engine.rereadRevision()
  } catch (error) {
    await store.close()
    throw error
  }
  if (!home.databaseUrl) keepReserve(home)
  // A full or locked store must still open for reading. A later attempt recovers.
  await finishRotation(store).catch(() => {})
  await store.ledger.recover().catch(() => {})
  return store
}

/** The home's store as it is found, with its tables made if it had none. It is not checked, unlocked or recovered. */
export async function connectStore(home: Home): Promise<Store> {
  return migrated(home, await connectEngine(home))
}

/** The same for any SQLite file, such as a copy. `name` is what messages call it. */
export async function openStoreFile(home: Home, file: string, name: string = file): Promise<Store> {
  return migrated(home, new SqliteEngine(await connectSqlite(file, name), `${file}-locks`))
}

/** The public keys that a home has signed with. Makes nothing and needs no master key. */
export async function readSigners(home: Home): Promise<string[]> {
  if (!home.databaseUrl && !statSync(home.storeFile, { throwIfNoEntry: false })?.size) return []
  if (!home.databaseUrl) refuseOlderFileUnderLog(home, readHeadMark(home))
  const engine = await connectEngine(home)
  try {
    return (await engine.format()) === 0 ? [] : (await listSigners(engine)).map(({ signer }) => signer)
  } finally {
    await engine.close()
  }
}

async function connectEngine(home: Home): Promise<Engine> {
  if (!NODE_ID.test(home.nodeId)) {
    throw new Problem(
      'invalid_input',
      'SABLE_NODE_ID may hold only letters, digits, ".", "-" and "_", and at most 128.',
    )
  }
  if (!home.databaseUrl) return new SqliteEngine(await connectSqlite(home.storeFile), home.locksFolder)
  const { PostgresEngine } = await import('./db/postgres/engine.ts')
  return new PostgresEngine(home.databaseUrl)
}

async function migrated(home: Home, engine: Engine): Promise<Store> {
  try {
    if ((await engine.format()) < FORMAT) await engine.migrate()
    return new Store(new Shared(home, engine))
  } catch (error) {
    await engine.close()
    throw error
  }
}

async function prepareFile(home: Home, mark: Mark | undefined): Promise<void> {
  const { folder, storeFile, masterKeyFile } = home
  if (!existsSync(storeFile)) {
    if (mark) throw storeIsGone(home, storeFile, mark)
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
  refuseOlderFileUnderLog(home, mark)
}

const isEmpty = async ({ signers }: Store): Promise<boolean> => (await signers.list()).length === 0

/** Returns whether it made a master key. Another process may have come first. */
async function setUp(store: Store): Promise<boolean> {
  if (!(await isEmpty(store))) return false
  const { masterKeyFile } = store.home
  const given = readMasterKey(masterKeyFile)
  await store.vault.rekey(given ?? createMasterKey(masterKeyFile))
  await store.signers.rotate()
  return !given
}
