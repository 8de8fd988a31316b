import { chmodSync, existsSync, mkdirSync, readdirSync, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { Problem } from '../problem.ts'
import { systemCause } from '../system-error.ts'

export interface Home {
  folder: string
  storeFile: string
  masterKeyFile: string
  /** Holds one lock file for each live process. */
  locksFolder: string
}

export function locateHome(folderFlag?: string, env: NodeJS.ProcessEnv = process.env): Home {
  const folder = resolve(folderFlag || env.SABLE_HOME || join(homedir(), '.sablegw'))
  return {
    folder,
    storeFile: join(folder, 'sablegw.db'),
    masterKeyFile: resolve(env.SABLE_MASTER_KEY_FILE || join(folder, 'master.key')),
    locksFolder: join(folder, 'locks'),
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
