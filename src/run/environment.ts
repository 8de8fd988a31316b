import { HEADER_VALUE } from '../admin/servers/auth-scheme.ts'
import { Problem } from '../problem.ts'
import { type Agentfile, urlVariable } from './agentfile/agentfile.ts'
import type { Gate } from './gate.ts'

const HARMLESS =
  /^(PATH|HOME|USER|LOGNAME|SHELL|TERM|COLORTERM|COLUMNS|LINES|NO_COLOR|FORCE_COLOR|LANG|LANGUAGE|TZ|VIRTUAL_ENV|LC_(ALL|COLLATE|CTYPE|MESSAGES|MONETARY|NUMERIC|TIME))$/

/** What the Agentfile takes from the operator's variables. */
export interface Secrets {
  /** By server id. */
  authHeaders: Map<string, string>
  webhookUrls: string[]
  /** By the name that the agent knows. */
  credentials: Record<string, string>
}

export function readSecrets({ servers, gates, flow, credentials }: Agentfile, env: NodeJS.ProcessEnv): Secrets {
  const read = (name: string, purpose: string): string => {
    // It opens the store, where whoever has it could lift every rule.
    if (name === 'SABLE_DATABASE_URL' || (name === 'PGPASSWORD' && env.SABLE_DATABASE_URL))
      throw new Problem('forbidden', `An Agentfile may not use ${name} (${purpose}).`)
    const value = env[name]
    if (!value?.trim()) throw new Problem('unavailable', `The variable ${name} (${purpose}) is not set, or is empty.`)
    return value
  }
  const authHeaders = new Map<string, string>()
  for (const server of servers) {
    const name = 'url' in server && server.authHeaderEnv
    if (!name) continue
    const value = read(name, `the credential of server "${server.id}"`).trim()
    if (!HEADER_VALUE.test(value))
      throw new Problem('unavailable', `The variable ${name} must hold one line of printable ASCII.`)
    authHeaders.set(server.id, value)
  }
  const webhookUrls =
    gates.webhookEnv && (gates.tools.length > 0 || flow === 'approve')
      ? [read(gates.webhookEnv, 'the webhook').trim()]
      : []
  if (webhookUrls.some((url) => !/^https?:\/\//i.test(url) || !URL.canParse(url))) {
    throw new Problem('unavailable', `The variable ${gates.webhookEnv} must hold an http:// or https:// URL.`)
  }
  const passed = credentials.map(({ name, source }) => [name, read(source, 'listed under credentials')])
  return { authHeaders, webhookUrls, credentials: Object.fromEntries(passed) }
}

export function agentEnvironment(
  { servers, env }: Agentfile,
  { credentials }: Secrets,
  gate: Gate,
  configFile: string,
): Record<string, string> {
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => HARMLESS.test(name))),
    ...env,
    ...credentials,
    ...gate.variables,
    ...Object.fromEntries(servers.map(({ id }) => [urlVariable(id), gate.urlOf(id)])),
    SABLE_MCP_CONFIG: configFile,
  }
}

export function mcpConfig({ servers }: Agentfile, gate: Gate): string {
  const mcpServers = Object.fromEntries(servers.map(({ id }) => [id, { type: 'http', url: gate.urlOf(id) }]))
  return `${JSON.stringify({ mcpServers }, null, 2)}\n`
}
