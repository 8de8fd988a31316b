import { accessSync, constants, lstatSync, readlinkSync, statSync } from 'node:fs'
import { delimiter, dirname, isAbsolute, join, resolve } from 'node:path'

export interface Link {
  path: string
  target: string
}

/** Where a path leads, and the symbolic links on the way. */
export interface Trace {
  real: string
  links: Link[]
}

const MAX_LINKS = 40

export const isWithin = (path: string, folder: string): boolean =>
  path === folder || path.startsWith(folder === '/' ? folder : `${folder}/`)

export const isWithinAny = (path: string, folders: string[]): boolean => folders.some((each) => isWithin(path, each))

export const outermost = (paths: string[]): string[] =>
  [...new Set(paths)].filter((path) => !paths.some((other) => other !== path && isWithin(path, other)))

export const searchPath = (path: string = process.env.PATH ?? '/usr/bin:/bin'): string[] => path.split(delimiter)

/** Undefined if the path leads nowhere that this user can see. */
export function trace(path: string): Trace | undefined {
  const links: Link[] = []
  const ahead = resolve(path).split('/')
  let real = '/'
  try {
    while (ahead.length > 0 && links.length <= MAX_LINKS) {
      real = join(real, ahead.shift() as string)
      if (!lstatSync(real).isSymbolicLink()) continue
      const target = readlinkSync(real)
      links.push({ path: real, target })
      ahead.unshift(...target.split('/'))
      real = isAbsolute(target) ? '/' : dirname(real)
    }
  } catch {
    return undefined
  }
  return ahead.length === 0 ? { real, links } : undefined
}

/** Whether an agent that can write to these folders, now or in an earlier run, has a say in where the path leads. */
export const isSteerable = ({ links }: Trace, writable: string[]): boolean =>
  links.some(({ path }) => isWithinAny(path, writable))

export function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK)
    return statSync(path).isFile()
  } catch {
    return false
  }
}

export function findProgram(name: string, folders: string[]): string | undefined {
  return (name.includes('/') ? [resolve(name)] : folders.map((folder) => resolve(folder, name))).find(isProgram)
}
