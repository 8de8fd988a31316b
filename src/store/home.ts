import { chmodSync, existsSync, mkdirSync, readdirSync, statSync } from 'node:fs'
import { homedir, hostname } from 'node:os'
import { join, resolve } from 'node:path'
import { Problem } from '../problem.ts'
import { systemCause } from '../system-error.ts'

export interface Home {
  folder: string
  storeFile: string
  masterKeyFile: string
  /** Holds one lock file for each live process. */
  locksFolder: string
  /** Set when the store is in PostgreSQL, and not in `storeFile`. It may hold a password. */
  databaseUrl: string | undefined
  /** Names the chain that this process appends to. */
  nodeId: string
}

export function locateHome(folderFlag?: string, env: NodeJS.ProcessEnv = process.env): Home {
  const folder = resolve(folderFlag || env.SABLE_HOME || join(homedir(), '.sablegw'))
  return {
    folder,
    storeFile: join(folder, 'sablegw.db'),
    masterKeyFile: resolve(env.SABLE_MASTER_KEY_FILE || join(folder, 'master.key')),
    locksFolder: join(folder, 'locks'),
    databaseUrl: env.SABLE_DATABASE_URL?.trim() || undefined,
    nodeId: env.SABLE_NODE_ID?.trim() || (env.SABLE_DATABASE_URL?.trim() ? hostname() : 'gateway'),
  }
}

const STICKY = 0o1000

/** Closing a folder such as /tmp to other users would break the machine. */
function refuseSharedFolder(folder: string): void {
  if (!existsSync(folder) || !(statSync(folder).mode & STICKY) || readdirSync(folder).length === 0) return
  throw new Problem(
    'conflict',
    `${folder} is a shared folder; give the home one of its own, such as ${join(folder, 'sablegw')}.`,
  )
}

export function makePrivateFolder(folder: string): void {
  refuseSharedFolder(folder)
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    chmodSync(folder, 0o700)
  } catch (error) {
    throw new Problem('unavailable', `Cannot use ${folder} as a private folder (${systemCause(error)}).`)
  }
}
