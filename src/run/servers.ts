import { withAuthScheme } from '../admin/servers/auth-scheme.ts'
import { newServer } from '../admin/servers/defaults.ts'
import { registeredServer } from '../admin/servers/registered.ts'
import { type Endpoint, endpointOf } from '../sandbox/egress/hosts.ts'
import type { HttpTarget, Server } from '../store/registry/entities.ts'
import type { Store } from '../store/store.ts'
import type { Agentfile, AgentServer, Finding } from './agentfile/agentfile.ts'
import { findBypasses } from './agentfile/read.ts'
import type { Secrets } from './environment.ts'

export interface RunServer {
  entry: AgentServer
  server: Server
  /** Set for a declared server, which is yet to be saved. */
  target?: HttpTarget
}

export function resolveServers(
  store: Store,
  runId: string,
  { servers }: Agentfile,
  secrets: Secrets,
): Promise<RunServer[]> {
  async function resolve(entry: AgentServer): Promise<RunServer> {
    if ('use' in entry) return { entry, server: await registeredServer(store, entry.use) }
    const server = { ...newServer(entry.id), allow_private: true, run_id: runId }
    server.price_micro_usd_per_call = entry.priceMicroUsd ?? server.price_micro_usd_per_call
    const credential = secrets.authHeaders.get(entry.id)
    const headers: HttpTarget['headers'] = credential ? { authorization: withAuthScheme(credential) } : {}
    return { entry, server, target: { transport: 'http', url: entry.url.href, headers, marks: {} } }
  }
  return Promise.all(servers.map(resolve))
}

async function urlOf(store: Store, server: Server): Promise<URL | undefined> {
  const target = await store.servers.target(server.id)
  return target?.transport === 'http' ? new URL(target.url) : undefined
}

/** The problems of `use` entries, which only a home can show. */
export async function checkAgainstHome(store: Store, { servers, allowedHosts }: Agentfile): Promise<Finding[]> {
  const findings: Finding[] = []
  for (const entry of servers) {
    if (!('use' in entry)) continue
    const report = (severity: Finding['severity'], message: string): number =>
      findings.push({ severity, line: entry.line, message })
    const server = await store.servers.findLive(entry.use)
    if (server?.run_id !== null) {
      report('error', 'No server is registered under this name; see "sablegw servers list".')
      continue
    }
    const url = await urlOf(store, server)
    if (url) findings.push(...findBypasses(allowedHosts, entry, url))
    for (const tool of entry.rules.allowed_tools ?? []) {
      if (server.rules.allowed_tools?.includes(tool) === false)
        report('warning', `The registered server does not permit "${tool}", so it stays closed.`)
    }
  }
  return findings
}

/** Where the home's servers are, those of runs too. One that is registered during the run counts from then on. */
export function serverEndpoints(store: Store): () => Promise<Endpoint[]> {
  let known: { revision: number; endpoints: Endpoint[] } | undefined
  return async () => {
    const revision = await store.revision()
    if (known?.revision === revision) return known.endpoints
    const urls = await Promise.all((await store.servers.live()).map((server) => urlOf(store, server)))
    known = { revision, endpoints: urls.flatMap((url) => (url ? endpointOf(url) : [])) }
    return known.endpoints
  }
}
