import { homedir } from 'node:os'
import { basename, sep } from 'node:path'
import { Problem } from '../../problem.ts'
import type { ClientConfig } from './client-config.ts'

function variable(name: string, fallback: unknown): string {
  const value = (Object.hasOwn(process.env, name) && process.env[name]) || fallback
  if (typeof value === 'string') return value
  throw new Problem('invalid_input', `The variable ${name} is not set; export it and import again.`)
}

/**
 * Fills in `${…}` as the clients do. A value that cannot be had is an error, never an empty string, unless it is among
 * the program's `own` variables: some programs fill those in themselves.
 */
export function expand(text: string, folder: string, inputs: ClientConfig['inputs'], own: string[] = []): string {
  const builtIn = new Map([
    ['workspaceFolder', folder],
    ['workspaceRoot', folder],
    ['workspaceFolderBasename', basename(folder)],
    ['userHome', homedir()],
    ['pathSeparator', sep],
    ['/', sep],
  ])
  return text.replace(/\$\{([^{}]*)\}/g, (whole, reference: string) => {
    const known = builtIn.get(reference)
    if (known !== undefined) return known
    if (own.includes(reference)) return variable(reference, whole)
    const [, name, fallback] = /^(?:env:)?([A-Za-z_]\w*)(?::-(.*))?$/s.exec(reference) ?? []
    if (name) return variable(name, fallback ?? (name === 'CLAUDE_PROJECT_DIR' ? folder : undefined))
    const [, input] = /^input:(.+)$/.exec(reference) ?? []
    if (input) return variable(`SABLE_INPUT_${input.toUpperCase().replace(/\W/g, '_')}`, inputs.get(input))
    throw new Problem(
      'invalid_input',
      'It has a placeholder that only its client can fill in; write the value instead.',
    )
  })
}
