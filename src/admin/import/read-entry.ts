import { existsSync, readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { resolve } from 'node:path'
import { parseEnv } from 'node:util'
import { z } from 'zod'
import { Problem } from '../../problem.ts'
import { systemCause } from '../../system-error.ts'
import { parseInput } from '../operation.ts'
import type { TargetInput } from '../servers/target-fields.ts'
import type { ClientConfig, Entry } from './client-config.ts'
import { expand } from './variables.ts'

const scalar = z.union([z.string(), z.number(), z.boolean()], 'must be text').transform(String)
const values = z.record(z.string(), scalar.nullable()).nullish()

const declaration = z.object({
  type: z.string().optional(),
  command: z.string().optional(),
  args: z.array(scalar).nullish(),
  env: values,
  envFile: z.string().optional(),
  cwd: z.string().optional(),
  url: z.string().optional(),
  serverUrl: z.string().optional(),
  headers: values,
  headersHelper: z.unknown().optional(),
  disabled: z.boolean().optional(),
  enabled: z.boolean().optional(),
})

const cannot = (reason: string): Problem => new Problem('invalid_input', reason)

const withHome = (path: string): string => path.replace(/^~(?=\/|$)/, homedir)

/** Throws a Problem that says why the entry cannot be taken. */
export function readEntry({ declared, folder }: Entry, inputs: ClientConfig['inputs']): TargetInput {
  const entry = parseInput(declaration, declared)
  const fill = (text: string): string => expand(text, folder, inputs)
  const pathOf = (text: string): string => resolve(folder, withHome(fill(text)))
  const fillAll = (named: z.output<typeof values>): Record<string, string> =>
    Object.fromEntries(
      Object.entries(named ?? {}).flatMap(([name, text]) => (text === null ? [] : [[name, fill(text)]])),
    )

  if (entry.disabled || entry.enabled === false) throw cannot('It is disabled.')
  if (entry.type === 'sse')
    throw cannot('It uses the old SSE transport; give its Streamable HTTP URL with "type": "http".')
  if (entry.type && !/^(stdio|(streamable[-_]?)?http)$/i.test(entry.type))
    throw cannot('Its type is neither stdio nor http.')
  if (entry.headersHelper) throw cannot('Its headers come from a helper program; use "sablegw servers add".')
  const url = entry.url ?? entry.serverUrl
  if (url && entry.command) throw cannot('It has both a command and a URL.')
  if (url) return { url: fill(url).trim(), headers: fillAll(entry.headers) }
  if (!entry.command) throw cannot('It has neither a command nor a URL.')

  const cwd = pathOf(entry.cwd ?? '.')
  if (!existsSync(cwd)) throw cannot(`Its folder ${cwd} does not exist.`)
  const program = withHome(fill(entry.command))
  const fillArgument = (text: string): string => expand(text, folder, inputs, Object.keys(entry.env ?? {}))
  // Cursor takes a whole command line here. One that needs a shell to read it is not guessed at.
  const isLine = !entry.args?.length && !/["'\\|&;<>$]/.test(program) && !existsSync(resolve(cwd, program))
  const command = isLine ? program.trim().split(/\s+/) : [program, ...(entry.args ?? []).map(fillArgument)]
  return { command, cwd, env: { ...(entry.envFile && readEnvFile(pathOf(entry.envFile))), ...fillAll(entry.env) } }
}

function readEnvFile(file: string): Record<string, string> {
  try {
    return parseEnv(new TextDecoder().decode(readFileSync(file))) as Record<string, string>
  } catch (error) {
    throw cannot(`Its envFile ${file} cannot be read (${systemCause(error)}).`)
  }
}
