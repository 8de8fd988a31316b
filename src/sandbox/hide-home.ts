/** The least confinement, which every stdio server gets: all stays as it is but for the gateway's own secrets. */
import { type ChildProcess, spawnSync } from 'node:child_process'
import { mkdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Home } from '../store/home.ts'
import { findProgram, isWithinAny, outermost, searchPath } from './paths.ts'
import { canMapEveryId, mapEveryId, ROOT_FLAGS } from './root-ids.ts'
import { holdsOnlyKeys, homeFolders, keyFolders, masterKeys } from './secrets.ts'

const SANDBOX_EXEC = '/usr/bin/sandbox-exec'
const MAC_PROFILE = [
  '(version 1)(allow default)',
  // Either would show the gateway's variables.
  '(deny process-info*)(allow process-info* (target same-sandbox))',
  '(deny sysctl-read (sysctl-name-prefix "kern.procargs"))',
].join('')
/**
 * From a user namespace of its own, Linux refuses a process the variables, files and memory that /proc holds of
 * others. So it needs no process namespace, and its ids and signals stay ordinary.
 */
const BUBBLEWRAP_FLAGS = ['--unshare-user', '--cap-drop', 'ALL', '--dev-bind', '/', '/']
const RECHECK_MS = 5000

/** A client or a service may start the gateway with next to no PATH. */
const findBubblewrap = (): string | undefined => findProgram('bwrap', [...searchPath(), '/usr/bin', '/usr/local/bin'])

interface Hidden {
  folders: string[]
  files: string[]
}

export interface Hiding {
  /** The words to put before a command. */
  prefix: string[]
  /** Files that stay hidden only for as long as nobody replaces them. */
  covered: string[]
  /** If set, the process needs pipes at descriptors 3 and 4, and is to be handed to this. */
  onSpawn?(process: ChildProcess): void
}

/** Call `confinementObstacle` first. */
export function hideHome(home: Home): Hiding {
  try {
    // A node on PostgreSQL may have no home yet, and one that is made later would be in sight.
    mkdirSync(home.folder, { recursive: true, mode: 0o700 })
  } catch {
    // Then it will have none.
  }
  const homes = homeFolders(home)
  const ownFolders = keyFolders(home).filter((folder) => !isWithinAny(folder, homes) && holdsOnlyKeys(folder, home))
  const folders = outermost([...homes, ...ownFolders])
  const hidden = { folders, files: masterKeys(home).filter((file) => !isWithinAny(file, folders)) }
  if (process.platform === 'darwin') return { prefix: sandboxExecWords(hidden), covered: [] }
  const isRoot = canMapEveryId()
  const prefix = [...bubblewrapWords(hidden), ...(isRoot ? ROOT_FLAGS : []), '--']
  return { prefix, covered: hidden.files, onSpawn: isRoot ? mapEveryId : undefined }
}

/** Were one of these renamed, the next process would find the secrets at a path that nothing hides. Inner ones first. */
function foldersAbove({ folders, files }: Hidden): string[] {
  const above = (path: string): string[] => (dirname(path) === '/' ? [] : [dirname(path), ...above(dirname(path))])
  return [...new Set([...folders, ...files].flatMap(above))].sort((a, b) => b.length - a.length)
}

function bubblewrapWords(hidden: Hidden): string[] {
  // A mount point cannot be renamed. These are made in a second view of the disk, which /dev then covers again,
  // because in the first they would stop files from being moved between those folders.
  const view = '/dev/view'
  const pins = foldersAbove(hidden).flatMap((folder) => ['--tmpfs', join(view, folder)])
  return [
    ...[findBubblewrap() ?? 'bwrap', ...BUBBLEWRAP_FLAGS],
    ...['--tmpfs', '/dev', '--dev-bind', '/', view, ...pins, '--dev-bind', '/dev', '/dev'],
    ...hidden.folders.flatMap((folder) => ['--tmpfs', folder, '--remount-ro', folder]),
    ...hidden.files.flatMap((file) => ['--ro-bind', '/dev/null', file]),
  ]
}

/** Paths go as parameters, so that none is read as part of the profile. */
export function sandboxExecWords(hidden: Hidden): string[] {
  const rules = [
    ...hidden.folders.map((path) => ['file-read* file-write*', 'subpath', path]),
    ...hidden.files.map((path) => ['file-read* file-write*', 'prefix', path]),
    ...foldersAbove(hidden).map((path) => ['file-write-unlink', 'literal', path]),
  ]
  const denials = rules.map(([operations, filter], at) => `(deny ${operations} (${filter} (param "P${at}")))`)
  const parameters = rules.flatMap(([, , path], at) => ['-D', `P${at}=${path}`])
  return [SANDBOX_EXEC, '-p', MAC_PROFILE + denials.join(''), ...parameters]
}

let known: { obstacle: string | undefined; until: number } | undefined

/** Why no process can be confined on this system, if that is so. */
export function confinementObstacle(): string | undefined {
  if (!known || performance.now() > known.until) {
    const obstacle = tryToConfine()
    known = { obstacle, until: performance.now() + (obstacle ? RECHECK_MS : Number.POSITIVE_INFINITY) }
  }
  return known.obstacle
}

function tryToConfine(): string | undefined {
  const works = (program: string, args: string[]): boolean =>
    spawnSync(program, [...args, '/bin/sh', '-c', ':'], { env: {}, stdio: 'ignore', timeout: 10_000 }).status === 0
  if (process.platform === 'darwin') return works(SANDBOX_EXEC, ['-p', MAC_PROFILE]) ? undefined : 'sandbox-exec fails'
  if (process.platform !== 'linux') return 'only Linux and macOS offer a way'
  const bubblewrap = findBubblewrap()
  if (!bubblewrap) return 'bubblewrap is not installed (apt install bubblewrap)'
  if (works(bubblewrap, BUBBLEWRAP_FLAGS)) return undefined
  return 'bubblewrap may not make a user namespace, as in most containers and under AppArmor on Ubuntu 24.04'
}
