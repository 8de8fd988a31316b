import { readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, resolve, sep } from 'node:path'
import { Problem } from '../../problem.ts'
import { decoderFor } from '../../receipts/verify/input.ts'
import { systemCause } from '../../system-error.ts'
import { listAt, valueAt } from './client-file.ts'
import type { Entry } from './clients/client.ts'

export const cannot = (reason: string): Problem => new Problem('invalid_input', reason)

export const withHome = (path: string): string => path.replace(/^~(?=\/|$)/, homedir)

export function variable(name: string, fallback?: unknown): string {
  const value = (Object.hasOwn(process.env, name) && process.env[name]) || fallback
  if (typeof value === 'string') return value
  throw cannot(`The variable ${name} is not set; export it and try again.`)
}

export function referredFile(path: string): string {
  try {
    const bytes = readFileSync(path)
    return decoderFor(bytes).decode(bytes)
  } catch (error) {
    throw cannot(`Its file ${path} cannot be read (${systemCause(error)}).`)
  }
}

/** The gateway runs one server for all projects, so what stands for the open one has no value in a user-wide file. */
export function projectFor(what: string, { project }: Entry): string {
  if (project) return project
  throw cannot(
    `Its ${what} means whichever project is open, and this file is for all of them; write the folder's path.`,
  )
}

/** The default of VS Code's `${input:ID}`. */
function inputDefault({ file, under }: Entry, id: string): unknown {
  const inputs = listAt(file.content, ...under.slice(0, -1), 'inputs')
  return valueAt(
    inputs.find((input) => valueAt(input, 'id') === id),
    'default',
  )
}

/**
 * Fills in `${…}` as the clients do. A value that cannot be had is an error, never an empty string, unless it is among
 * the program's `own` variables: some programs fill those in themselves.
 */
export function expand(text: string, entry: Entry, own: string[] = []): string {
  const fileFolder = dirname(resolve(entry.file.path))
  const fixed: Record<string, string> = {
    userHome: homedir(),
    pathSeparator: sep,
    '/': sep,
    $: '$',
    CLAUDE_PLUGIN_ROOT: fileFolder,
    extensionPath: fileFolder,
  }
  return text.replace(/\$\{([^{}]*)\}/g, (whole, reference: string) => {
    if (Object.hasOwn(fixed, reference)) return fixed[reference] as string
    const [, name, fallback] = /^(?:env:)?([A-Za-z_]\w*)(?::-(.*))?$/s.exec(reference) ?? []
    if (name === 'workspaceFolderBasename') return basename(projectFor(`\${${name}}`, entry))
    if (name && /^(workspace(Folder|Root|Path)|cwd|PWD|CLAUDE_PROJECT_DIR)$/.test(name))
      return projectFor(`\${${name}}`, entry)
    if (name) return variable(name, own.includes(reference) ? whole : fallback)
    const [, kind, subject = ''] = /^(input|file):(.+)$/.exec(reference) ?? []
    if (kind === 'file') return referredFile(resolve(fileFolder, withHome(subject))).trim()
    if (kind) return variable(`SABLE_INPUT_${subject.toUpperCase().replace(/\W/g, '_')}`, inputDefault(entry, subject))
    throw cannot('It has a placeholder that only its client can fill in; write the value instead.')
  })
}
