import { statSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, isAbsolute, resolve } from 'node:path'
import { Problem } from '../problem.ts'
import type { Home } from '../store/home.ts'
import { findInstalls } from './installs.ts'
import { isSteerable, isWithin, isWithinAny, type Link, outermost, searchPath, type Trace, trace } from './paths.ts'
import { homeFolders, keyFolders, masterKeys } from './secrets.ts'
import { boundSockets, systemPaths } from './system.ts'

export interface Mount {
  path: string
  access: 'write' | 'read' | 'scratch' | 'empty-folder' | 'empty-file'
  /** Where it is outside, if not at the same path. */
  source?: string
}

export interface AskedMount {
  path: string
  read_only: boolean
}

interface LayoutRequest {
  home: Home
  mounts: AskedMount[]
  command: string[]
  /** The command's working folder, which is empty unless it is mounted. */
  cwd: string
  /** The command's PATH, if it is not this process's. */
  path?: string
  /** Further code that it may read, such as sablegw's own. Words that are no absolute path are passed over. */
  code: string[]
  /** Files that it may not read, besides the home and the master key. */
  hidden?: string[]
  /** Whether every program on PATH must work, and not just those that the command names. */
  startsAnything?: boolean
}

/** The files that a sandbox sees. Everything is at its real path, and the links that lead there are copied. */
export interface Layout {
  /** Outer ones first. */
  mounts: Mount[]
  links: Link[]
  writable: string[]
  /** Files that are in sight, and hidden only for as long as nobody replaces them. */
  covered: string[]
}

export function planLayout({ home, mounts, command, cwd, path, code, ...request }: LayoutRequest): Layout {
  // The last word on a path counts, so that `--mount .:ro` makes the working folder read-only.
  const asked = mounts
    .map(traceMount)
    .filter(({ real }, at, all) => all.findLastIndex((each) => each.real === real) === at)
  const writable = asked.filter(({ access }) => access === 'write').map(({ real }) => real)
  const secrets = [home.folder, home.masterKeyFile, ...(request.hidden ?? [])].flatMap((path) => trace(path) ?? [])
  for (const traced of [...asked, ...secrets]) refuseSteerable(traced, writable)
  const hidden = [...homeFolders(home), ...masterKeys(home), ...secrets.map(({ real }) => real)]
  for (const { real } of asked) {
    if (real === '/' || isWithinAny(real, ['/proc', '/dev', ...hidden])) {
      throw new Problem('forbidden', `A sandbox may not be given ${real}; use another folder.`)
    }
  }

  const userHome = trace(homedir())
  const context = { cwd, searchPath: searchPath(path), userHome: userHome?.real ?? resolve(homedir()), writable }
  const needed = [
    ...systemPaths().flatMap((each) => trace(each) ?? []),
    ...code
      .flatMap((word) => (isAbsolute(word) && trace(word)) || [])
      .filter((traced) => !isSteerable(traced, writable)),
    ...findInstalls(command, { ...context, startsAnything: request.startsAnything }),
    // A runtime may need libraries beside it, but nothing else that lies there.
    ...(/\/bin\/[^/]+$/.test(process.execPath) ? [trace(resolve(process.execPath, '../../lib')) ?? []].flat() : []),
  ]
  const shown: Mount[] = asked.map(({ real, access }) => ({ path: real, access }))
  const isShown = (path: string): boolean => shown.some((mount) => isWithin(path, mount.path))
  for (const path of needed.map(({ real }) => real).sort()) if (!isShown(path)) shown.push({ path, access: 'read' })

  // A file can be covered only until it is replaced, and a rotation writes beside it.
  const keyFolder = keyFolders(home).find((folder) => isShown(folder) && !isWithinAny(folder, hidden))
  if (keyFolder) {
    const remedy = 'move the key out of it, and set SABLE_MASTER_KEY_FILE to suit'
    throw new Problem('forbidden', `The master key is in ${keyFolder}, which the sandbox would show; ${remedy}.`)
  }

  const sockets = boundSockets()
    .flatMap((path) => trace(path)?.real ?? [])
    .filter((path) => !asked.some(({ real }) => real === path))
  const masks = outermost([...hidden, ...sockets].filter(isShown)).map(
    (path): Mount => ({ path, access: statSync(path).isDirectory() ? 'empty-folder' : 'empty-file' }),
  )
  const kept = masks.filter(({ path }) => hidden.includes(path))
  const pins = kept.flatMap(({ path }) => foldersAbove(path, shown))
  const scratch = [...new Set(['/tmp', context.userHome, trace(cwd)?.real ?? cwd])].filter(
    (path) => path !== '/' && !isShown(path),
  )
  const links = [...asked, ...needed, userHome, trace(cwd)].flatMap((traced) => traced?.links ?? [])
  return {
    mounts: [...scratch.map((path): Mount => ({ path, access: 'scratch' })), ...shown, ...pins, ...masks].sort(
      (a, b) => a.path.length - b.path.length,
    ),
    links: [...new Map(links.filter(({ path }) => !isShown(path)).map((link) => [link.path, link])).values()],
    writable,
    covered: kept.filter(({ access }) => access === 'empty-file').map(({ path }) => path),
  }
}

/** Reads `PATH`, `PATH:ro` or `PATH:rw`. No shell has expanded the `~` of one that is written in a file. */
export const readMount = (text: string): AskedMount => ({
  path: text.replace(/:r[ow]$/, '').replace(/^~(?=\/|$)/, homedir),
  read_only: text.endsWith(':ro'),
})

function traceMount({ path, read_only }: AskedMount): Trace & Pick<Mount, 'access'> {
  const traced = path ? trace(path) : undefined
  if (!traced) throw new Problem('not_found', `Cannot mount "${path}": there is no such file or folder.`)
  return { ...traced, access: read_only ? 'read' : 'write' }
}

function refuseSteerable(traced: Trace, writable: string[]): void {
  if (!isSteerable(traced, writable)) return
  const cause = `The way to ${traced.real} is a symbolic link that the sandbox could point elsewhere`
  throw new Problem('forbidden', `${cause}; give that real path instead.`)
}

/** A mount point cannot be renamed. Without these, a command could move a hidden file aside and leave its own. */
function foldersAbove(path: string, shown: Mount[]): Mount[] {
  const folder = dirname(path)
  const [holder] = shown.filter((mount) => isWithin(folder, mount.path)).sort((a, b) => b.path.length - a.path.length)
  if (!holder || folder === '/') return []
  const isMovable = holder.access === 'write' && holder.path !== folder
  return [...(isMovable ? [{ path: folder, access: 'write' as const }] : []), ...foldersAbove(folder, shown)]
}
