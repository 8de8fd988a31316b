import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { Problem } from '../problem.ts'

const ADDON = 'better_sqlite3.node'

let addon: object | undefined

/** The native half of better-sqlite3. Loaded once: two copies of SQLite in a process break each other's file locks. */
export function loadAddon(storeFolder: string): object {
  const sea = process.getBuiltinModule('node:sea')
  addon ??= sea.isSea()
    ? loadEmbedded(new Uint8Array(sea.getRawAsset(ADDON) as ArrayBuffer), storeFolder)
    : loadInstalled()
  return addon
}

function loadInstalled(): object {
  try {
    return createRequire(import.meta.url)(`better-sqlite3/build/Release/${ADDON}`)
  } catch {
    throw new Problem(
      'unavailable',
      `The SQLite addon is not built for Node ${process.version}: run "npm rebuild better-sqlite3" where sablegw is installed, with install scripts allowed.`,
    )
  }
}

/** A library loads only from a file, and any one folder may be read-only or mounted noexec. */
function loadEmbedded(library: Uint8Array, storeFolder: string): object {
  const folders = [tmpdir(), storeFolder, dirname(process.execPath)]
  const failures: string[] = []
  for (const folder of folders) {
    try {
      return loadThrough(folder, library)
    } catch (error) {
      failures.push((error as Error).message)
    }
  }
  throw new Problem(
    'unavailable',
    `SQLite could not be loaded: set TMPDIR to a writable folder that is not mounted noexec (${failures.join('; ')}).`,
  )
}

function loadThrough(parent: string, library: Uint8Array): object {
  // A new 0700 folder for each start, so that no other user or process can swap the file before it is loaded.
  const folder = mkdtempSync(join(parent, '.sablegw-'))
  try {
    const file = join(folder, ADDON)
    const module = { exports: {} }
    writeFileSync(file, library, { mode: 0o500 })
    process.dlopen(module, file)
    return module.exports
  } finally {
    // Windows cannot delete a library that is in use.
    if (process.platform !== 'win32') rmSync(folder, { recursive: true })
  }
}
