import { readFileSync, statSync } from 'node:fs'
import { parse as parsePath } from 'node:path'
import { Problem } from '../../problem.ts'
import { covers, endpointOf } from '../../sandbox/egress/hosts.ts'
import type { Agentfile, AllowedHost, Finding } from './agentfile.ts'
import { openDocument } from './document.ts'
import type { Field } from './field.ts'
import { readGates, readSpending } from './limits.ts'
import { readCredentials, readSandbox } from './sandbox.ts'
import { readServers } from './servers.ts'

const MAX_BYTES = 1024 * 1024
/** The name becomes part of a file's name. */
const AGENT_NAME = /^(?![.\s])[^/\\\p{C}]{1,60}$/u

export interface Reading {
  /** What could be read. It may be acted on only if no finding is an error. */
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
  const root = openDocument(text.replace(/\r\n?/g, '\n'), findings)
  const agentfile = root && readRoot(root, defaultName)
  for (const server of agentfile?.servers ?? []) {
    if ('url' in server) findings.push(...findBypasses(agentfile?.allowedHosts ?? [], server, server.url))
  }
  return { agentfile, findings }
}

export function findBypasses(allowedHosts: AllowedHost[], server: { id: string; line: number }, url: URL): Finding[] {
  const message = `allowed_hosts covers the host of server "${server.id}" (line ${server.line}), which would let the agent go around the gate; remove this entry.`
  const endpoint = endpointOf(url)
  return allowedHosts.filter((rule) => covers(rule, endpoint)).map(({ line }) => ({ severity: 'error', line, message }))
}

function readRoot(root: Field, defaultName: string): Agentfile {
  const fields = root.fields([
    'mcp',
    'apiVersion',
    'kind',
    'identity',
    'sandbox',
    'credentials',
    'human_gates',
    'spending',
    'limits',
    'capabilities',
    'a2a',
    'compliance',
    'metadata',
  ])
  fields.apiVersion?.oneOf('constle.dev/v1alpha1')
  fields.kind?.oneOf('AgentManifest')
  const identity = fields.identity?.fields(['name', 'version', 'owner', 'did'])
  for (const field of [identity?.did, fields.capabilities, fields.a2a, fields.compliance]) field?.notEnforced()
  if (!identity?.name && !AGENT_NAME.test(defaultName)) root.fail('needs an identity.name, as its own name will not do')

  const servers = readServers(fields.mcp)
  const gates = readGates(fields.human_gates, servers)
  const withheld = [gates.webhookEnv, ...servers.map((server) => ('url' in server ? server.authHeaderEnv : undefined))]
  const nameDemand = 'must be 1 to 60 characters, with no slash, backslash or leading dot'
  return {
    name: identity?.name?.matching(AGENT_NAME, nameDemand) ?? defaultName,
    ...readSandbox(fields.sandbox),
    servers,
    credentials: readCredentials(fields.credentials, withheld),
    gates,
    spending: readSpending(fields.spending),
    maxDurationSeconds: fields.limits?.fields(['max_duration_seconds']).max_duration_seconds?.seconds(),
  }
}
