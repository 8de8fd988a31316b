import { withAuthScheme } from '../admin/servers/auth-scheme.ts'
import { newServer } from '../admin/servers/defaults.ts'
import { registeredServer } from '../admin/servers/registered.ts'
import { storedTarget } from '../admin/servers/target.ts'
import { knownToolsOf } from '../gateway/keys/known-tools.ts'
import { needsKnownTools } from '../policy/permissions.ts'
import { toolFilter } from '../policy/review-rules.ts'
import { isPattern } from '../policy/tool-entries.ts'
import { type Endpoint, endpointOf } from '../sandbox/egress/hosts.ts'
import type { HttpTarget, Server } from '../store/registry/entities.ts'
import type { Store } from '../store/store.ts'
import type { JsonNode } from '../wire/json.ts'
import type { Agentfile, AgentServer, Finding } from './agentfile/agentfile.ts'
import { checkGuards, namedTools } from './agentfile/guards.ts'
import { findBypasses } from './agentfile/read.ts'
import type { Secrets } from './environment.ts'

export interface RunServer {
  entry: AgentServer
  server: Server
  /** Set for a declared server, which is yet to be saved. */
  target?: HttpTarget
  /** What a declared server lists, if its rules go by that. */
  tools?: JsonNode[]
}

export function resolveServers(
  store: Store,
  runId: string,
  agentfile: Agentfile,
  secrets: Secrets,
): Promise<RunServer[]> {
  async function resolve(entry: AgentServer): Promise<RunServer> {
    if ('use' in entry) return { entry, server: await registeredServer(store, entry.use) }
    const server = { ...newServer(entry.id), ...entry.settings, rules: entry.rules, allow_private: true, run_id: runId }
    server.price_micro_usd_per_call = entry.priceMicroUsd ?? server.price_micro_usd_per_call
    const credential = secrets.authHeaders.get(entry.id)
    const headers: HttpTarget['headers'] = credential ? { authorization: withAuthScheme(credential) } : {}
    const target: HttpTarget = { transport: 'http', url: entry.url.href, headers, marks: {} }
    const isGuarded = !namedTools(entry) && agentfile.guards.some(({ servers }) => servers.includes(entry))
    if (!isGuarded && !needsKnownTools({ ...entry.rules, flow: agentfile.flow })) return { entry, server, target }
    const { probeServer } = await import('../upstream/client/probe.ts')
    // Until a server that is down lists its tools, they have the strictest classes.
    const probe = await probeServer(store, server, target).catch(() => undefined)
    return { entry, server, target, tools: probe?.tools }
  }
  return Promise.all(agentfile.servers.map(resolve))
}

async function urlOf(store: Store, server: Server): Promise<URL | undefined> {
  const target = await storedTarget(store, server)
  return target?.transport === 'http' ? new URL(target.url) : undefined
}

/** The problems that only a home can show. */
export async function checkAgainstHome(store: Store, { servers, allowedHosts }: Agentfile): Promise<Finding[]> {
  const findings: Finding[] = []
  const registered = await Promise.all(
    (await store.servers.registered()).map(async (server) => ({ name: server.name, url: await urlOf(store, server) })),
  )
  for (const entry of servers) {
    const report = (severity: Finding['severity'], message: string): number =>
      findings.push({ severity, line: entry.line, message })
    if (!('use' in entry)) {
      const twin = registered.find(
        ({ url }) => url && url.origin + url.pathname === entry.url.origin + entry.url.pathname,
      )
      if (twin)
        report('warning', `This is the URL of the registered server "${twin.name}", whose rules hold only with "use".`)
      continue
    }
    const server = await store.servers.findLive(entry.use)
    if (server?.run_id !== null) {
      report('error', 'No server is registered under this name; see "sablegw servers list".')
      continue
    }
    const url = await urlOf(store, server)
    if (url) findings.push(...findBypasses(allowedHosts, entry, url))
    const [permits, known] = [toolFilter(server, server.rules, true), await knownToolsOf(store, server.id)]
    for (const tool of entry.rules.allowed_tools ?? []) {
      if (!isPattern(tool) && !permits(tool, known.get(tool)))
        report('warning', `The registered server does not permit "${tool}", so it stays closed.`)
    }
  }
  return findings
}

/** Holds the guards that the file alone could not judge against what their servers list. */
export async function checkAgainstListings(
  store: Store,
  { guards }: Agentfile,
  servers: RunServer[],
): Promise<Finding[]> {
  const open = guards.filter((guard) => !guard.servers.every(namedTools))
  const listings = new Map<AgentServer, string[]>()
  for (const { entry, server, target, tools = [] } of open.length > 0 ? servers : []) {
    const names = target
      ? tools.flatMap((tool) => tool.get('name')?.string() ?? [])
      : [...(await knownToolsOf(store, server.id)).keys()]
    if (names.length > 0) listings.set(entry, names)
  }
  return checkGuards({ guards: open }, (entry) => namedTools(entry) ?? listings.get(entry))
}

/** Where the home's servers are, those of runs too. One that is registered during the run counts from then on. */
export function serverEndpoints(store: Store): () => Promise<Endpoint[]> {
  let known: { revision: number; endpoints: Endpoint[] } | undefined
  return async () => {
    const revision = await store.freshRevision()
    if (known?.revision === revision) return known.endpoints
    const urls = await Promise.all((await store.servers.live()).map((server) => urlOf(store, server)))
    known = { revision, endpoints: urls.flatMap((url) => (url ? endpointOf(url) : [])) }
    return known.endpoints
  }
}
