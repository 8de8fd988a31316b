import { readdirSync, statSync, watch } from 'node:fs'
import { basename, dirname } from 'node:path'
import { type Home, locateHome } from '../store/home.ts'
import { keyFiles, pendingKeyFile } from '../store/vault/master-key.ts'
import { trace } from './paths.ts'

const real = (paths: string[]): string[] => paths.flatMap((path) => trace(path)?.real ?? [])

/** The real paths of this home, and of the default one if that is another. */
export const homeFolders = (home: Home): string[] => real([home.folder, locateHome(undefined, {}).folder])

/** The real paths of the master key and of those that it replaced. */
export const masterKeys = ({ masterKeyFile }: Home): string[] => real(keyFiles(masterKeyFile))

/** Where the master key is, and where a rotation would put the next. They differ if the key is a link. */
export function keyFolders({ masterKeyFile }: Home): string[] {
  return [...new Set([...real([dirname(masterKeyFile)]), ...real([masterKeyFile]).map(dirname)])]
}

export function holdsOnlyKeys(folder: string, { masterKeyFile }: Home): boolean {
  return readdirSync(folder).every((name) => name.startsWith(basename(masterKeyFile)))
}

/**
 * Linux drops a mount when its file is replaced from outside, as editors do to save. The new file is then in sight.
 * Returns the function that stops watching.
 */
export function watchReplacement(files: string[], onReplaced: (file: string) => void): () => void {
  const watchers = files.map((file) => {
    const { ino } = statSync(file)
    return watch(dirname(file), (_, name) => {
      const isReplaced = name === basename(file) && statSync(file, { throwIfNoEntry: false })?.ino !== ino
      // A rotation shows the next master key beside the old one first.
      if (isReplaced || name === basename(pendingKeyFile(file))) onReplaced(file)
    })
  })
  return () => {
    for (const watcher of watchers) watcher.close()
  }
}
