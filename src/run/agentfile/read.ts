import { readFileSync, statSync } from 'node:fs'
import { parse as parsePath } from 'node:path'
import type { z } from 'zod'
import { nearestName } from '../../nearest-name.ts'
import { Problem } from '../../problem.ts'
import { covers, endpointOf } from '../../sandbox/egress/hosts.ts'
import type { Agentfile, AllowedHost, Finding } from './agentfile.ts'
import { fieldName, type Path, readYaml } from './document.ts'
import { checkGuards, namedTools } from './guards.ts'
import { interpret } from './interpret.ts'
import { AGENTFILE, NOT_ENFORCED } from './schema.ts'

const MAX_BYTES = 1024 * 1024
const MAX_UNKNOWN_KEYS = 100

export interface Reading {
  /** It may be acted on only if no finding is an error. */
  agentfile: Agentfile | undefined
  findings: Finding[]
}

export function readAgentfile(path: string): Reading {
  return parseAgentfile(readText(path), parsePath(path).name.replace(/^\.+/, ''))
}

function readText(path: string): string {
  const unreadable = (cause: string): Problem =>
    new Problem('unavailable', `Cannot read the Agentfile ${path}: ${cause}.`)
  try {
    const stats = statSync(path)
    if (!stats.isFile()) throw unreadable('it is not a file')
    if (stats.size > MAX_BYTES) throw unreadable('it is larger than 1 MiB')
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path))
  } catch (error) {
    if (error instanceof Problem) throw error
    const { code } = error as NodeJS.ErrnoException
    if (error instanceof TypeError) throw unreadable('it is not UTF-8 text; save it as UTF-8')
    throw unreadable(code === 'ENOENT' ? 'there is no such file' : String(code))
  }
}

export function parseAgentfile(text: string, defaultName: string): Reading {
  const findings: Finding[] = []
  const file = readYaml(text.replace(/\r\n?/g, '\n'), findings)
  if (!file) return { agentfile: undefined, findings }
  const reporter = (severity: Finding['severity']) => (path: Path, problem: string) => {
    const message = `${fieldName(path)} ${problem}${problem.endsWith('?') ? '' : '.'}`
    findings.push({ severity, line: file.lineOf(path), message })
  }
  const [fail, warn] = [reporter('error'), reporter('warning')]
  for (const path of NOT_ENFORCED.map((name) => name.split('.'))) {
    const value = path.reduce((parent, key) => Object(parent)[key], file.data)
    if (value !== undefined) warn(path, 'is accepted but not enforced')
  }

  const { data, error } = AGENTFILE.safeParse(file.data, { error: problemOf })
  for (const issue of error?.issues ?? []) {
    if (issue.code !== 'unrecognized_keys') fail(issue.path, issue.message)
    else
      for (const key of issue.keys.slice(0, MAX_UNKNOWN_KEYS))
        fail([...issue.path, key], unknownKey(key, issue.message))
  }
  const agentfile = data && interpret(data, defaultName, { lineOf: file.lineOf, fail, warn })
  if (agentfile) findings.push(...checkGuards(agentfile, namedTools))
  for (const server of agentfile?.servers ?? []) {
    if ('url' in server) findings.push(...findBypasses(agentfile?.allowedHosts ?? [], server, server.url))
  }
  return { agentfile, findings }
}

/** For an unknown key it gives the known ones, which zod's issue would not keep. */
function problemOf(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'unrecognized_keys') return Object.keys((issue.inst as z.ZodObject).shape).join(', ')
  if (issue.code === 'invalid_key') return issue.issues[0]?.message
  if (issue.input === undefined) return 'is missing'
  if (issue.input === null) return 'has no value'
  if (issue.code === 'invalid_value') return `must be ${issue.values.join(' or ')}`
  if (issue.code === 'too_big') return `may have at most ${issue.maximum} entries`
  if (issue.code !== 'invalid_type') return undefined
  if (issue.expected === 'string') return 'must be a single value, not a list or mapping'
  return issue.expected === 'array' ? 'must be a list, such as [a, b]' : 'must be a mapping of keys to values'
}

function unknownKey(key: string, known: string): string {
  const meant = nearestName(key, known.split(', '))
  return `is an unknown key; ${meant ? `did you mean "${meant}"?` : `the keys here are ${known}`}`
}

export function findBypasses(allowedHosts: AllowedHost[], server: { id: string; line: number }, url: URL): Finding[] {
  const message = `allowed_hosts covers the host of server "${server.id}" (line ${server.line}), which would let the agent go around the gate; remove this entry.`
  const endpoint = endpointOf(url)
  return allowedHosts.filter((rule) => covers(rule, endpoint)).map(({ line }) => ({ severity: 'error', line, message }))
}
