import { statSync } from 'node:fs'
import { Problem } from '../../problem.ts'
import { clearHeadMark, readHeadMark } from '../head-mark.ts'
import { type Home, makePrivateFolder } from '../home.ts'
import type { ChainBounds } from '../ledger/chain-bounds.ts'
import { openStore } from '../open.ts'
import type { Store } from '../store.ts'
import { createPendingKey, readMasterKey } from '../vault/master-key.ts'
import { unpackBackup } from './backup.ts'
import { carryOver, type Kept } from './carry-over.ts'
import { checkChain, checkPages } from './integrity.ts'
import { canUnseal, isOlderThan, type Outgoing } from './outgoing.ts'
import { replaceStore } from './replaced-store.ts'

export interface RestoreOptions {
  actor: string
  /** Seal the store with a new master key, and give up the sealed values if no known key opens them. */
  newMasterKey: boolean
  /** Put servers, rules and limits back as they were, even where they have been tightened since. */
  loosen: boolean
  onProgress: (fraction: number) => void
}

/** Where one chain goes on from. */
interface Fork {
  node_id: string
  backup_seq: number
  /** How far it had run, if the replaced store or the mark of its head says. */
  abandoned_seq: number | null
}

/** `backup_seq` and `abandoned_seq` are the first chain's, the latter only if the replaced store could be read. */
export interface Restored extends Kept, Omit<Fork, 'node_id'> {
  chains: Fork[]
  /** False if something may have happened since the backup that the replaced store does not know of. */
  compared: boolean
  paused: boolean
  /** Set if the backup's signing key could not go on signing. */
  new_signer: string | null
  new_master_key: string | null
  secrets_lost: boolean
  servers_to_enter_again: string[]
  /** Where the replaced store is kept. */
  replaced_store: string | null
}

export async function restoreBackup(home: Home, file: string, options: RestoreOptions): Promise<Restored> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw new Problem('not_found', `There is no file ${file}.`)
  makePrivateFolder(home.folder)
  const { result, aside } = await replaceStore(home, async (draft, takeOver) => {
    const store = await unpackBackup(home, file, draft)
    return resume(store, takeOver, options).finally(() => store.close())
  })
  clearHeadMark(home)
  // Opening puts a new master key in place, and settles the calls that were in flight during the backup.
  await (await openStore(home)).close()
  return { ...result, replaced_store: aside }
}

/** Checks the unpacked backup, and makes it ready to be the store. */
async function resume(
  backup: Store,
  takeOver: () => Promise<Outgoing | undefined>,
  { actor, newMasterKey, loosen, onProgress }: RestoreOptions,
): Promise<Omit<Restored, 'replaced_store'>> {
  const { db, home } = backup
  const opens = await canUnseal(backup)
  if (!opens && !newMasterKey) {
    const remedy = 'or pass --new-master-key and enter the servers again'
    throw new Problem('unavailable', `Put the master key of ${db.name} at ${home.masterKeyFile}, ${remedy}.`)
  }
  await checkPages(db)
  const { chains } = await checkChain(db, onProgress)
  const signers = await backup.signers.publicKeys()
  const found = await takeOver()
  // Two stores are of one set-up if they began with the same signing key.
  const outgoing = found?.signers[0]?.signer === signers[0] ? found : undefined
  const carried = outgoing && !(await isOlderThan(backup, outgoing)) ? outgoing : undefined
  const { forks, compared } = findForks(backup, chains, outgoing, signers[0])
  const keyInPlace = newMasterKey ? undefined : readMasterKey(home.masterKeyFile)

  return backup.change(async ({ store, record }) => {
    if (!opens) await store.vault.forgetAll()
    await store.vault.rekey(keyInPlace ?? createPendingKey(home.masterKeyFile))
    // These may have been revoked or used up since the backup.
    await store.adminTokens.revokeAll()
    await store.ledger.continuations.clear()
    await store.db.query.deleteFrom('documents').where('expires_at', 'is not', null).execute()
    const kept = carried
      ? await carryOver(store, carried, loosen)
      : { still_revoked: [], still_disabled: [], still_tighter: [] }
    if (!opens) await store.signers.rotate()
    // Lets the marks of other nodes accept a ledger that was set back on purpose.
    const earlier = Math.max(await store.settings.get('restored_at'), readHeadMark(home)?.restored_at ?? 0)
    await store.settings.set('restored_at', Math.max(Date.now(), earlier + 1))
    for (const { node_id, ...fork } of forks) await record({ kind: 'restore', actor, ...fork }, node_id)

    const signer = (await store.signers.current()).publicKey
    const sealed = new Set(await store.vault.owners())
    const { backup_seq, abandoned_seq } = forks[0] as Fork
    return {
      ...{ backup_seq, abandoned_seq: outgoing ? abandoned_seq : null, chains: forks, compared, ...kept },
      paused: (await store.settings.get('paused')) !== null,
      new_signer: signer === signers.at(-1) ? null : signer,
      new_master_key: keyInPlace ? null : home.masterKeyFile,
      secrets_lost: !opens,
      servers_to_enter_again: (await store.servers.registered())
        .filter(({ id }) => !sealed.has(`${id}:target`))
        .map(({ name }) => name),
    }
  })
}

/** Every chain that is known to have existed gets a `restore` record, so that none reuses a `seq` without one. */
function findForks(
  { home, nodeId }: Store,
  backedUp: ChainBounds[],
  outgoing: Outgoing | undefined,
  firstSigner: string | undefined,
): { forks: Fork[]; compared: boolean } {
  const lastIn = (chains: ChainBounds[] | undefined, node: string): number | undefined =>
    chains?.find(({ node_id }) => node_id === node)?.last
  const found = readHeadMark(home)
  const mark = found?.first_signer === firstSigner ? found : undefined
  const nodes = new Set(
    [...backedUp, ...(outgoing?.chains ?? []), ...(mark ? [mark] : [])].map(({ node_id }) => node_id),
  )
  let compared = outgoing !== undefined
  const forks = (nodes.size > 0 ? [...nodes] : [nodeId]).map((node_id): Fork => {
    const backup_seq = lastIn(backedUp, node_id) ?? 0
    const [stored, marked] = [lastIn(outgoing?.chains, node_id), mark?.node_id === node_id ? mark.seq : undefined]
    if (marked !== undefined && marked > Math.max(backup_seq, stored ?? 0)) compared = false
    return {
      node_id,
      backup_seq,
      abandoned_seq: (stored ?? marked) === undefined ? null : Math.max(stored ?? 0, marked ?? 0),
    }
  })
  return { forks, compared }
}
