import { withAuthScheme } from '../admin/servers/auth-scheme.ts'
import { newServer } from '../admin/servers/defaults.ts'
import { registeredServer } from '../admin/servers/registered.ts'
import type { HttpTarget, Server } from '../store/registry/entities.ts'
import type { Store } from '../store/store.ts'
import type { Agentfile, AgentServer, Finding } from './agentfile/agentfile.ts'
import { findBypasses } from './agentfile/read.ts'
import type { Secrets } from './environment.ts'
import { type Endpoint, endpointOf } from './hosts.ts'

export interface RunServer {
  entry: AgentServer
  server: Server
  /** Set for a declared server, which is yet to be saved. */
  target?: HttpTarget
}

export function resolveServers(store: Store, runId: string, { servers }: Agentfile, secrets: Secrets): RunServer[] {
  return servers.map((entry) => {
    if ('use' in entry) return { entry, server: registeredServer(store, entry.use) }
    const server = { ...newServer(entry.id), allow_private: true, run_id: runId }
    server.price_micro_usd_per_call = entry.priceMicroUsd ?? server.price_micro_usd_per_call
    const credential = secrets.authHeaders.get(entry.id)
    const headers: HttpTarget['headers'] = credential ? { authorization: withAuthScheme(credential) } : {}
    return { entry, server, target: { transport: 'http', url: entry.url.href, headers } }
  })
}

function urlOf(store: Store, server: Server): URL | undefined {
  const target = store.servers.target(server.id)
  return target?.transport === 'http' ? new URL(target.url) : undefined
}

/** The problems of `use` entries, which only a home can show. */
export function checkAgainstHome(store: Store, { servers, allowedHosts }: Agentfile): Finding[] {
  return servers.flatMap((entry): Finding[] => {
    if (!('use' in entry)) return []
    const finding = (severity: Finding['severity'], message: string): Finding => ({
      severity,
      line: entry.line,
      message,
    })
    const server = store.servers.findLive(entry.use)
    if (server?.run_id !== null)
      return [finding('error', 'No server is registered under this name; see "sablegw servers list".')]
    const url = urlOf(store, server)
    const closed =
      entry.rules.allowed_tools?.filter((tool) => server.rules.allowed_tools?.includes(tool) === false) ?? []
    return [
      ...(url ? findBypasses(allowedHosts, entry, url) : []),
      ...closed.map((tool) =>
        finding('warning', `The registered server does not permit "${tool}", so it stays closed.`),
      ),
    ]
  })
}

/** Where the home's servers are, those of runs too. One that is registered during the run counts from then on. */
export function serverEndpoints(store: Store): () => Endpoint[] {
  let known: { revision: number; endpoints: Endpoint[] } | undefined
  return () => {
    const revision = store.revision()
    if (known?.revision !== revision) {
      known = {
        revision,
        endpoints: store.servers
          .live()
          .flatMap((server) => urlOf(store, server) ?? [])
          .map(endpointOf),
      }
    }
    return known.endpoints
  }
}
