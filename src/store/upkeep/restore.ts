import { statSync } from 'node:fs'
import { Problem } from '../../problem.ts'
import { writeWhole } from '../files.ts'
import { type Home, makePrivateFolder } from '../home.ts'
import { connect, migrate, openStore } from '../open.ts'
import { Store } from '../store.ts'
import { createPendingKey, knownKeys, readMasterKey } from '../vault/master-key.ts'
import { unpackBackup } from './backup.ts'
import { type CarriedOver, carryOver, isOfSameChain, readCarriedOver } from './carried-over.ts'
import { checkChain, checkPages } from './integrity.ts'
import { ReplacedStore, refuseIfInUse } from './replaced-store.ts'

export interface RestoreOptions {
  actor: string
  /** Seal the store with a new master key, and give up the sealed values if no known key opens them. */
  newMasterKey: boolean
  onProgress: (fraction: number) => void
}

export interface Restored {
  backup_seq: number
  /** Null if the replaced store was missing, unreadable or of another chain. Then nothing was carried over from it. */
  abandoned_seq: number | null
  still_revoked: string[]
  paused: boolean
  /** Set if the backup's signing key could not go on signing. */
  new_signer: string | null
  new_master_key: string | null
  secrets_lost: boolean
  servers_to_enter_again: string[]
  /** Where the replaced store is kept. */
  replaced_store: string | null
}

/** Readies the restored store under another name, then swaps it in at a stroke. A failure before that changes nothing. */
export async function restoreBackup(home: Home, file: string, options: RestoreOptions): Promise<Restored> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw new Problem('not_found', `There is no file ${file}.`)
  refuseIfInUse(home)
  makePrivateFolder(home.folder)
  const outgoing = new ReplacedStore(home)
  const restored = await writeWhole(home.storeFile, async (draft) => {
    unpackBackup(file, draft)
    await outgoing.seize()
    const store = new Store(home, await connect(draft, file))
    const resumed = await resume(store, outgoing.read(readCarriedOver), options).finally(() => store.close())
    return { ...resumed, replaced_store: outgoing.keepAside() }
  }).finally(() => outgoing.release())
  // Opening puts a new master key in place, and settles the calls that were in flight during the backup.
  const store = await openStore(home)
  store.close()
  return restored
}

async function resume(
  store: Store,
  outgoing: CarriedOver | undefined,
  { actor, newMasterKey, onProgress }: RestoreOptions,
): Promise<Omit<Restored, 'replaced_store'>> {
  const { db, vault, signers, servers, home } = store
  await db.write(() => migrate(db))
  const canUnseal = knownKeys(home.masterKeyFile).some((key) => vault.tryKey(key))
  if (!canUnseal && !newMasterKey) {
    const remedy = 'or pass --new-master-key and enter the servers again'
    throw new Problem('unavailable', `Put the master key of ${db.name} at ${home.masterKeyFile}, ${remedy}.`)
  }
  checkPages(db)
  const backup_seq = checkChain(db, onProgress).last_seq
  const carried = outgoing && isOfSameChain(store, outgoing) ? outgoing : undefined
  const abandoned_seq = carried?.lastSeq ?? null
  const backupSigner = signers.list().at(-1)?.signer
  const keyInPlace = newMasterKey ? undefined : readMasterKey(home.masterKeyFile)

  return store.change(async ({ record }) => {
    if (!canUnseal) for (const owner of vault.owners()) vault.delete(owner)
    vault.rekey(keyInPlace ?? createPendingKey(home.masterKeyFile))
    const still_revoked = carried ? carryOver(store, carried) : []
    if (!canUnseal) signers.rotate()
    // These may have been revoked or used up since the backup.
    store.adminTokens.revokeAll()
    store.ledger.continuations.clear()
    await record({ kind: 'restore', actor, backup_seq, abandoned_seq })
    const signer = signers.current().publicKey
    return {
      backup_seq,
      abandoned_seq,
      still_revoked,
      paused: store.settings.get('paused') !== null,
      new_signer: signer === backupSigner ? null : signer,
      new_master_key: keyInPlace ? null : home.masterKeyFile,
      secrets_lost: !canUnseal,
      servers_to_enter_again: canUnseal ? [] : servers.registered().map(({ name }) => name),
    }
  })
}
