import { lstatSync } from 'node:fs'
import { sep } from 'node:path'
import { Problem } from '../../problem.ts'
import type { Store } from '../store.ts'
import { createPendingKey, promotePendingKey, readPendingKey } from '../vault/master-key.ts'

/** Returns both public keys. The record of the change is the first that the new key signs. */
export async function rotateSigningKey(store: Store, actor: string): Promise<{ signer: string; previous: string }> {
  const signers = await store.change(async ({ record }) => {
    const details = { previous: store.signers.current().publicKey, signer: store.signers.rotate() }
    store.chain.forget()
    await record({ kind: 'admin', action: 'rotate.signing_key', actor, details })
    return details
  })
  await store.db.scrub()
  return signers
}

/**
 * Writes the new key to a pending file, seals the store with it, and only then puts it in place. Every process tries
 * both files, so the store opens at each step. Returns where the old key is kept.
 */
export async function rotateMasterKey(store: Store, actor: string): Promise<string | undefined> {
  const file = store.home.masterKeyFile
  if (lstatSync(file).isSymbolicLink()) {
    throw new Problem('conflict', `${file} is a link; point SABLE_MASTER_KEY_FILE at the file itself to rotate it.`)
  }
  await store.change(async ({ record }) => {
    if (isPendingInUse(store)) throw new Problem('conflict', 'Another rotation is under way; try again.')
    if (mayBeInSight(store)) {
      const cause = 'The master key is outside the home and a run is going, so a new one could show it to the agent'
      throw new Problem('conflict', `${cause}; rotate when the runs have ended.`)
    }
    store.vault.rekey(createPendingKey(file))
    await record({ kind: 'admin', action: 'rotate.master_key', actor })
  })
  const retired = await finishRotation(store)
  await store.db.scrub()
  return retired
}

/** Puts the pending key in place if the store is sealed with it. The write lock keeps two processes from both trying. */
export async function finishRotation(store: Store): Promise<string | undefined> {
  if (!isPendingInUse(store)) return undefined
  await store.db.sync()
  return store.db.write(() => (isPendingInUse(store) ? promotePendingKey(store.home.masterKeyFile) : undefined))
}

const isPendingInUse = ({ vault, home }: Store): boolean => vault.tryKey(readPendingKey(home.masterKeyFile))

/** A sandbox hides the home as a whole, but a key elsewhere only as the one file that was there at its start. */
const mayBeInSight = ({ home, keys, presence }: Store): boolean =>
  !home.masterKeyFile.startsWith(home.folder + sep) &&
  keys.live().some(({ run }) => run && presence.isAlive(run.process_id))
