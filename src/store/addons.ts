/** The native halves of better-sqlite3 and sodium-native: assets of the binary, or else files in node_modules. */
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { Problem } from '../problem.ts'

const SQLITE = 'better_sqlite3.node'

let sqlite: object | undefined
/** The files that the binary loaded its libraries from, which are gone again. */
const loadedFrom: Record<string, string> = {}

export const sqliteAddonFile = (): string | undefined => loadedFrom[SQLITE]

/** Gives a thread the very copy of SQLite that its process has. The system's loader knows a library by its path. */
export function shareSqliteAddon(file: string): void {
  const module = { exports: {} }
  const folder = dirname(file)
  // While the folder is ours again, nobody else can put a file at that path.
  if (process.platform !== 'win32') remakeFolder(folder)
  try {
    process.dlopen(module, file)
  } finally {
    if (process.platform !== 'win32') rmSync(folder, { recursive: true })
  }
  sqlite = module.exports
}

/** Another of our threads may have it for an instant. */
function remakeFolder(folder: string, tries = 100): void {
  try {
    mkdirSync(folder, { mode: 0o700 })
  } catch (error) {
    if (tries === 1) throw error
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10)
    remakeFolder(folder, tries - 1)
  }
}

/** Loaded once: two copies of SQLite in a process break each other's file locks. */
export function sqliteAddon(storeFolder: string): object {
  if (sqlite) return sqlite
  try {
    // It reads this as it loads. A URI is the only way to open a file without its log.
    process.env.SQLITE_USE_URI = '1'
    sqlite = load(SQLITE, 'better-sqlite3/build/Release/better_sqlite3.node', storeFolder)
    delete process.env.SQLITE_USE_URI
    return sqlite
  } catch (error) {
    const remedy = isBinary()
      ? `set TMPDIR to a writable folder that is not mounted noexec (${(error as Error).message})`
      : `run "npm rebuild better-sqlite3" on Node ${process.version} where sablegw is installed, with install scripts allowed`
    throw new Problem('unavailable', `SQLite could not be loaded: ${remedy}.`)
  }
}

export interface Sodium {
  /** Returns 0 on success. */
  crypto_sign_detached(signature: Uint8Array, message: Uint8Array, seedAndPublicKey: Uint8Array): number
}

/** Undefined on a platform that it has no build for, and where the bundle was copied out alone. */
export function sodiumAddon(storeFolder: string): Sodium | undefined {
  try {
    return load('sodium-native.node', 'sodium-native/binding.js', storeFolder) as Sodium
  } catch {
    return undefined
  }
}

const isBinary = (): boolean => process.getBuiltinModule('node:sea').isSea()

/** A library loads only from a file, and any one folder may be read-only or mounted noexec. */
function load(asset: string, installed: string, storeFolder: string): object {
  if (!isBinary()) return createRequire(import.meta.url)(installed)
  const library = new Uint8Array(process.getBuiltinModule('node:sea').getRawAsset(asset) as ArrayBuffer)
  const failures: string[] = []
  for (const folder of [tmpdir(), storeFolder, dirname(process.execPath)]) {
    try {
      return loadThrough(folder, asset, library)
    } catch (error) {
      failures.push((error as Error).message)
    }
  }
  throw new Error(failures.join('; '))
}

function loadThrough(parent: string, name: string, library: Uint8Array): object {
  // A new 0700 folder for each start, so that no other user or process can swap the file before it is loaded.
  const folder = mkdtempSync(join(parent, '.sablegw-'))
  try {
    const file = join(folder, name)
    const module = { exports: {} }
    writeFileSync(file, library, { mode: 0o500 })
    process.dlopen(module, file)
    loadedFrom[name] = file
    return module.exports
  } finally {
    // Windows cannot delete a library that is in use.
    if (process.platform !== 'win32') rmSync(folder, { recursive: true })
  }
}
