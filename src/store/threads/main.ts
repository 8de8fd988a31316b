/** The program of the store's threads. The build puts it into the bundle as text. */
import { type MessagePort, parentPort, workerData } from 'node:worker_threads'
import { Problem } from '../../problem.ts'
import { shareSqliteAddon } from '../addons.ts'
import type { BatchWork } from '../db/engine.ts'
import { SETTINGS, SqliteConnection } from '../db/sqlite/connection.ts'
import { Readers } from '../db/sqlite/readers.ts'
import { SqliteWriter } from '../db/sqlite/writer.ts'
import { Batches } from '../ledger/batches.ts'
import { ChainHeads } from '../ledger/chain-heads.ts'
import type { Committed } from '../ledger/writes.ts'
import { Keyring } from '../vault/keyring.ts'
import { SigningKey } from '../vault/signing-key.ts'
import type { ThreadReply, ThreadRequest, ThreadSetup, ThreadWork } from './messages.ts'

/** Every sync is made in the background, so that the next batch is signed meanwhile. */
const QUICK_SYNC_MS = 0

const { storeFile, masterKeyFile, homeFolder, sqliteAddonFile } = workerData as ThreadSetup
const port = parentPort as MessagePort
if (sqliteAddonFile) shareSqliteAddon(sqliteAddonFile)

const batches = new Batches(new ChainHeads(new SigningKey(new Keyring(masterKeyFile), homeFolder), storeFile))
const readers = new Readers(storeFile)
let writer: SqliteWriter

const work: ThreadWork = {
  async prepare() {
    writer = new SqliteWriter(new SqliteConnection(storeFile), QUICK_SYNC_MS)
    writer.connection.script(SETTINGS)
  },
  async commit(batch) {
    const commit: BatchWork<Committed> = (tx, isUndisturbed) => batches.commit(JSON.parse(batch), tx, isUndisturbed)
    return { ...(await writer.transaction(commit, true)), syncMs: writer.syncMs }
  },
  checkpoint: () => writer.alone(async () => writer.connection.script('PRAGMA wal_checkpoint(PASSIVE)')),
  read: (statement, snapshot) => readers.read(statement, snapshot),
  endSnapshot: (snapshot) => readers.endSnapshot(snapshot),
  async close() {
    readers.close()
    writer?.close()
  },
}

port.on('message', ([id, name, args]: ThreadRequest) => {
  const reply = (message: ThreadReply): void => port.postMessage(message)
  ;(work[name] as (...args: unknown[]) => Promise<unknown>)(...args).then(
    (result) => reply([id, result]),
    (error: Error) =>
      reply([id, undefined, { message: error.message, code: error instanceof Problem ? error.code : undefined }]),
  )
})
