/** The store that a restore replaces, on each engine. It may be missing or damaged. */
import { closeSync, existsSync, linkSync, openSync, renameSync, rmSync, statSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { Problem } from '../../problem.ts'
import { SELECT_REVISION } from '../db/engine.ts'
import { openSqlite, type Sqlite, sqliteCode } from '../db/sqlite/driver.ts'
import { FileLiveness } from '../db/sqlite/liveness.ts'
import { timeStamp, writeWhole } from '../files.ts'
import { readHeadMark } from '../head-mark.ts'
import type { Home } from '../home.ts'
import { refuseOlderFileUnderLog } from '../older-copy.ts'
import { connectStore, openStoreFile } from '../open.ts'
import type { Store } from '../store.ts'
import { copyStore } from './backup.ts'
import { copyTables } from './copy-tables.ts'
import { type Outgoing, readOutgoing } from './outgoing.ts'

/** Fills an empty file with the store to come. `takeOver` reads the outgoing one, which must not change after that. */
type Prepare<T> = (draft: string, takeOver: () => Promise<Outgoing | undefined>) => Promise<T>

interface Replaced<T> {
  result: T
  /** Where the replaced store is kept. */
  aside: string | null
}

const inUse = (name: string): Problem =>
  new Problem('conflict', `Another process is using ${name}; stop "serve", "run" and other commands first.`)

const asideName = ({ storeFile }: Home): string => `${storeFile}.replaced-${timeStamp()}`

/** Swaps the new store in at a stroke. A failure before that changes nothing. */
export function replaceStore<T>(home: Home, prepare: Prepare<T>): Promise<Replaced<T>> {
  return home.databaseUrl ? replaceDatabase(home, prepare) : replaceFile(home, prepare)
}

async function replaceDatabase<T>(home: Home, prepare: Prepare<T>): Promise<Replaced<T>> {
  const store = await connectStore(home)
  const draft = `${home.storeFile}.${timeStamp()}.partial`
  try {
    if ((await store.presence.others()).length > 0) throw inUse(store.db.name)
    closeSync(openSync(draft, 'wx', 0o600))
    // No command can change the store during a change, and a node that starts meanwhile is noticed before the commit.
    return await store.change(async ({ store: outgoing }) => {
      const isNew = (await outgoing.signers.list()).length === 0
      const result = await prepare(draft, async () =>
        isNew ? undefined : readOutgoing(outgoing).catch(() => undefined),
      )
      const aside = isNew ? null : asideName(home)
      if (aside) await copyStore(outgoing, aside, async () => {})
      const restored = await openStoreFile(home, draft)
      await copyTables(restored.db, outgoing.db).finally(() => restored.close())
      if ((await store.presence.others()).length > 0) throw inUse(store.db.name)
      return { result, aside }
    })
  } finally {
    rmSync(draft, { force: true })
    await store.close()
  }
}

async function replaceFile<T>(home: Home, prepare: Prepare<T>): Promise<Replaced<T>> {
  if ((await new FileLiveness(home.locksFolder).list()).length > 0) throw inUse(home.folder)
  setForeignLogAside(home)
  let lock: Sqlite | undefined
  const release = (): void => {
    lock?.close()
    lock = undefined
  }
  async function takeOver(): Promise<Outgoing | undefined> {
    const outgoing = await readFile(home).catch(() => undefined)
    lock = await seize(home)
    const revision = outgoing && (lock?.prepare(SELECT_REVISION).get() as { n: number } | undefined)?.n
    if (revision !== outgoing?.revision) throw inUse(home.folder)
    return outgoing
  }
  return writeWhole(home.storeFile, async (draft) => {
    const result = await prepare(draft, takeOver)
    // Windows cannot replace an open file. There the renaming itself fails if another process opens it.
    if (process.platform === 'win32') release()
    return { result, aside: keepAside(home) }
  }).finally(release)
}

/** Opening an older copy under the newer store's log would mix the two. Without the log it is still refused. */
function setForeignLogAside(home: Home): void {
  try {
    refuseOlderFileUnderLog(home, readHeadMark(home))
  } catch {
    moveLogs(home.storeFile, asideName(home))
  }
}

function moveLogs(file: string, aside: string): void {
  for (const log of ['-wal', '-shm', '-journal']) if (existsSync(file + log)) renameSync(file + log, aside + log)
}

async function readFile(home: Home): Promise<Outgoing | undefined> {
  if (!statSync(home.storeFile, { throwIfNoEntry: false })?.size) return undefined
  const store: Store = await openStoreFile(home, home.storeFile)
  return readOutgoing(store).finally(() => store.close())
}

/** Shuts every other process out. SQLite leaves WAL mode only when no one else has the file open. */
async function seize({ storeFile, folder }: Home): Promise<Sqlite | undefined> {
  if (!existsSync(storeFile)) return undefined
  for (let tries = 0; tries < 20; tries++, await sleep(50)) {
    let sqlite: Sqlite | undefined
    try {
      sqlite = openSqlite(storeFile)
      sqlite.exec('PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE')
      if ((sqlite.prepare('PRAGMA journal_mode').get() as { journal_mode: string }).journal_mode === 'delete')
        return sqlite
      sqlite.close()
    } catch (error) {
      sqlite?.close()
      if (sqliteCode(error) !== 'SQLITE_BUSY') return undefined
    }
  }
  throw inUse(folder)
}

/** Gives the store a second name, so that its first never stands empty, and returns that name. */
function keepAside(home: Home): string | null {
  const [file, aside] = [home.storeFile, asideName(home)]
  const exists = existsSync(file)
  if (exists) linkSync(file, aside)
  // SQLite would apply a log that is left over to the restored store.
  moveLogs(file, aside)
  return exists ? aside : null
}
