import { lstatSync, readdirSync } from 'node:fs'
import { hostname } from 'node:os'
import { basename, dirname, sep } from 'node:path'
import { Problem } from '../../problem.ts'
import type { Store } from '../store.ts'
import { createPendingKey, promotePendingKey, readPendingKey } from '../vault/master-key.ts'

/** Returns both public keys. The record of the change is the first that the new key signs. */
export async function rotateSigningKey(outer: Store, actor: string): Promise<{ signer: string; previous: string }> {
  const signers = await outer.change(async ({ store, record }) => {
    const details = { previous: (await store.signers.current()).publicKey, signer: await store.signers.rotate() }
    await record({ kind: 'admin', action: 'rotate.signing_key', actor, details })
    return details
  })
  await outer.db.scrub()
  return signers
}

/**
 * Writes the new key to a pending file, seals the store with it, and only then puts it in place. Every process tries
 * both files, so the store opens at each step. Returns where the old key is kept.
 */
export async function rotateMasterKey(outer: Store, actor: string): Promise<string | undefined> {
  const file = outer.home.masterKeyFile
  if (lstatSync(file).isSymbolicLink()) {
    throw new Problem('conflict', `${file} is a link; point SABLE_MASTER_KEY_FILE at the file itself to rotate it.`)
  }
  await outer.change(async ({ store, record }) => {
    const obstacle = await obstacleToRotation(store)
    if (obstacle) throw new Problem('conflict', obstacle)
    await store.vault.rekey(createPendingKey(file))
    await record({ kind: 'admin', action: 'rotate.master_key', actor })
  })
  const retired = await finishRotation(outer)
  await outer.db.scrub()
  return retired
}

/** Puts the pending key in place if the store is sealed with it. The write lock keeps two processes from both trying. */
export async function finishRotation(outer: Store): Promise<string | undefined> {
  if (!(await isPendingInUse(outer))) return undefined
  await outer.db.sync()
  return outer.change(async ({ store }) =>
    (await isPendingInUse(store)) ? promotePendingKey(store.home.masterKeyFile) : undefined,
  )
}

const isPendingInUse = ({ vault, home }: Store): Promise<boolean> => vault.tryKey(readPendingKey(home.masterKeyFile))

async function obstacleToRotation(store: Store): Promise<string | undefined> {
  if (await isPendingInUse(store)) return 'Another rotation is under way; try again.'
  const running = await store.presence.list()
  const remote = store.db.engine === 'postgres' && running.find(({ host }) => host !== hostname())
  if (remote) {
    return `Node "${remote.node_id}" runs on another host and would be left without the new key; stop it, rotate, and copy the key there.`
  }
  if (running.length === 0 || !(await mayBeInSight(store))) return undefined
  const cause =
    'The master key shares its folder with files that stdio servers can see, so a new one could show for an instant'
  return `${cause}; stop the gateway first, or give the key a folder of its own.`
}

/** The home, and a folder that holds only the key, are hidden as a whole. Elsewhere it is hidden file by file. */
async function mayBeInSight({ home: { folder, masterKeyFile: file }, servers }: Store): Promise<boolean> {
  if (file.startsWith(folder + sep) || readdirSync(dirname(file)).every((name) => name.startsWith(basename(file))))
    return false
  for (const { id } of await servers.live()) {
    const target = await servers.target(id)
    if (target?.transport === 'stdio' && !target.unconfined) return true
  }
  return false
}
