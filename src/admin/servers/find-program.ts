import { accessSync, constants, statSync } from 'node:fs'
import { basename, delimiter, resolve } from 'node:path'
import { Problem } from '../../problem.ts'

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK)
    return statSync(path).isFile()
  } catch {
    return false
  }
}

/** The absolute path of a program as this process would find it, since `serve` may have another PATH. */
export function findProgram(name: string, cwd = '.', path = process.env.PATH ?? ''): string {
  const isBare = basename(name) === name
  const folders = isBare ? path.split(delimiter).filter(Boolean) : ['.']
  const endings = [...(process.env.PATHEXT?.split(delimiter) ?? []), '']
  const found = folders
    .flatMap((folder) => endings.map((ending) => resolve(cwd, folder, name + ending)))
    .find(isProgram)
  if (found) return found
  // A whole command line or an assignment in the program's place may hold a secret.
  const program = /[\s=]/.test(name) ? "The command's first word" : `"${name}"`
  throw new Problem('invalid_input', `${program} is not a program ${isBare ? 'on the PATH' : 'that can be run'}.`)
}
