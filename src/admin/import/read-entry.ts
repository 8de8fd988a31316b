import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, isAbsolute, join, resolve } from 'node:path'
import { parseEnv } from 'node:util'
import { z } from 'zod'
import { HOUR_MS } from '../../policy/periods.ts'
import { parseInput } from '../operation.ts'
import { DEFAULT_TIMEOUT_MS } from '../servers/defaults.ts'
import type { TargetInput } from '../servers/target-fields.ts'
import { membersOf, valueAt } from './client-file.ts'
import type { Client, Entry } from './clients/client.ts'
import { cannot, expand, projectFor, referredFile, variable, withHome } from './variables.ts'

const scalar = z.union([z.string(), z.number(), z.boolean()], 'must be text').transform(String)
const values = z.record(z.string(), scalar.nullable()).nullish()

/** The fields of every client's dialect. */
const declaration = z.object({
  type: z.string().optional(),
  command: z.union([z.string(), z.array(scalar)], 'must be text or a list').optional(),
  args: z.array(scalar).nullish(),
  env: values,
  environment: values,
  env_vars: z.array(z.string()).optional(),
  envFile: z.string().optional(),
  cwd: z.string().optional(),
  url: z.string().optional(),
  serverUrl: z.string().optional(),
  httpUrl: z.string().optional(),
  headers: values,
  http_headers: values,
  env_http_headers: z.record(z.string(), z.string()).optional(),
  bearer_token_env_var: z.string().optional(),
  timeout: z.number().optional().catch(undefined),
  tool_timeout_sec: z.number().optional(),
})
type Declaration = z.output<typeof declaration>

/** Fields by which the client itself takes part in reaching the server. */
const NEEDS_CLIENT = [
  'headersHelper',
  'http_headers_helper',
  'targetServiceAccount',
  'authProviderType',
  'environment_id',
  'remote',
]

/** An empty folder for the commands of a user-wide file, since many a server serves the folder that it starts in. */
export const commonFolder = (): string =>
  join(process.env.XDG_DATA_HOME || join(homedir(), '.local', 'share'), 'sablegw', 'servers')

type Fill = (text: string, own?: string[]) => string

const fillAll = (named: z.output<typeof values>, fill: Fill): Record<string, string> =>
  Object.fromEntries(Object.entries(named ?? {}).flatMap(([name, text]) => (text === null ? [] : [[name, fill(text)]])))

function readHeaders(declared: Declaration, fill: Fill): Record<string, string> {
  const token = declared.bearer_token_env_var
  return {
    ...fillAll({ ...declared.headers, ...declared.http_headers }, fill),
    ...fillAll(declared.env_http_headers, (name) => variable(name)),
    ...(token && { Authorization: `Bearer ${variable(token)}` }),
  }
}

function readCommand(declared: Declaration, entry: Entry, fill: Fill): TargetInput {
  const pathOf = (field: string, text: string): string => {
    const path = withHome(fill(text))
    return isAbsolute(path) ? path : resolve(dirname(entry.file.path), projectFor(`relative ${field}`, entry), path)
  }
  const hasFolder = declared.cwd !== undefined || entry.project !== null
  const cwd = hasFolder ? pathOf('cwd', declared.cwd ?? '.') : commonFolder()
  if (hasFolder && !existsSync(cwd)) throw cannot(`Its folder ${cwd} does not exist.`)

  const own = { ...declared.env, ...declared.environment }
  const [first = '', ...args] = [declared.command ?? [], declared.args ?? []].flat()
  const program = withHome(fill(first).trim())
  // Cursor takes a whole command line here. One that needs a shell to read it is not guessed at.
  const isLine = args.length === 0 && !/["'\\|&;<>$]/.test(program) && !existsSync(resolve(cwd, program))
  const command = isLine ? program.trim().split(/\s+/) : [program, ...args.map((text) => fill(text, Object.keys(own)))]

  const passedOn = declared.env_vars?.flatMap((name) => (process.env[name] ? [[name, variable(name)]] : []))
  const fromFile = declared.envFile && parseEnv(referredFile(pathOf('envFile', declared.envFile)))
  const env = { ...Object.fromEntries(passedOn ?? []), ...(fromFile || {}), ...fillAll(own, fill) }
  const isRelative = (word: unknown): boolean => /(^|=)\.\.?([/\\:]|$)/.test(String(word))
  if (!hasFolder && [...command, ...Object.values(env)].some(isRelative)) projectFor('relative path', entry)
  return { command, cwd, env }
}

/** Throws a Problem that says why the entry cannot be taken. */
export function readEntry(entry: Entry, client: Client): TargetInput & { timeout_ms?: number } {
  // Zed once kept the program, its arguments and its variables in one object.
  const nested = membersOf(valueAt(entry.declared, 'command'))
  const declared = parseInput(declaration, nested.path ? { ...nested, command: nested.path } : entry.declared)
  const fill: Fill = (text, own) => expand(client.placeholders?.(text) ?? text, entry, own)

  if (declared.type && !/^(stdio|local|remote|sse|(streamable[-_]?)?http)$/i.test(declared.type)) {
    throw cannot('Its type is not stdio, http or sse.')
  }
  const needed = NEEDS_CLIENT.find(
    (field) => ![undefined, false, 'local', 'dynamic_discovery'].includes(valueAt(entry.declared, field) as string),
  )
  if (needed) throw cannot(`Its "${needed}" needs the client, or a helper program; use "sablegw servers add".`)
  const url = declared.httpUrl ?? declared.url ?? declared.serverUrl
  if (url && declared.command) throw cannot('It has both a command and a URL.')
  if (!url && !declared.command) throw cannot('It has neither a command nor a URL.')

  const patience = (declared.tool_timeout_sec ?? 0) * 1000 || (declared.timeout ?? 0) * (client.timeoutUnitMs ?? 0)
  return {
    ...(url ? { url: fill(url).trim(), headers: readHeaders(declared, fill) } : readCommand(declared, entry, fill)),
    ...(patience > DEFAULT_TIMEOUT_MS && { timeout_ms: Math.min(Math.round(patience), HOUR_MS) }),
  }
}
