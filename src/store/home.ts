import { chmodSync, mkdirSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { Problem } from '../problem.ts'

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

export function makePrivateFolder(folder: string): void {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    chmodSync(folder, 0o700)
  } catch (error) {
    throw new Problem(
      'unavailable',
      `Cannot use ${folder} as a private folder (${(error as NodeJS.ErrnoException).code}).`,
    )
  }
}
