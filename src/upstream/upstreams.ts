import { Refusal } from '../policy/refusal.ts'
import type { Server, Target } from '../store/registry/entities.ts'
import type { Store } from '../store/store.ts'
import type { Network } from './address/network.ts'
import { openTransport } from './open-transport.ts'
import { Upstream } from './upstream.ts'

/** Another process may store a server's health too, so even unchanged news is compared with the store this often. */
const HEALTH_RECHECK_MS = 5000

/** A change to any of this takes a new transport. */
const dialling = ({ name, allow_private, max_response_bytes }: Server, target: Target | undefined): string =>
  JSON.stringify([name, allow_private, max_response_bytes, target])

/** The servers that this process has connections or child processes for. */
export class Upstreams {
  readonly #store: Store
  readonly #network: Network | undefined
  readonly #open = new Map<string, { upstream: Upstream; dialling: string }>()
  readonly #retiring = new Set<Upstream>()

  constructor(store: Store, network?: Network) {
    this.#store = store
    this.#network = network
  }

  /** Opens the server's sealed target, so callers keep the result until the store's revision moves. */
  async get(server: Server): Promise<Upstream | Refusal> {
    const target = await this.#store.servers.target(server.id)
    if (!target) {
      const remedy = `Ask the operator to enter it again with: sablegw servers edit ${server.name}`
      return new Refusal('upstream_unreachable', `The address of the server "${server.name}" was lost. ${remedy}`)
    }
    const upstream = this.#upstreamFor(server, target)
    await upstream.transport.reload?.()
    return upstream
  }

  #upstreamFor(server: Server, target: Target): Upstream {
    const known = this.#open.get(server.id)
    if (known?.dialling === dialling(server, target)) return Object.assign(known.upstream, { server })
    if (known) this.#retire(known.upstream, false)
    const transport = openTransport(this.#store, server, target, { network: this.#network })
    const upstream = new Upstream(server, transport, {
      isCommand: target.transport === 'stdio',
      onHealth: this.#healthKeeper(server.id),
    })
    this.#open.set(server.id, { upstream, dialling: dialling(server, target) })
    return upstream
  }

  /** Lets go of the servers that were removed, disabled or changed. */
  async sweep(): Promise<void> {
    for (const [id, known] of this.#open) {
      const server = await this.#store.servers.findLive(id)
      if (server?.enabled && known.dialling === dialling(server, await this.#store.servers.target(id))) continue
      if (this.#open.get(id) === known) this.#retire(known.upstream, !server)
    }
  }

  async close(): Promise<void> {
    const all = [...this.#retiring, ...[...this.#open.values()].map(({ upstream }) => upstream)]
    this.#open.clear()
    await Promise.allSettled(all.map(({ transport }) => transport.close(true)))
  }

  #retire(upstream: Upstream, force: boolean): void {
    this.#open.delete(upstream.server.id)
    this.#retiring.add(upstream)
    const forget = (): boolean => this.#retiring.delete(upstream)
    upstream.transport.close(force).then(forget, forget)
  }

  #healthKeeper(serverId: string): (problem: string | null) => void {
    const { servers } = this.#store
    let last = { problem: null as string | null, at: 0 }
    const save = async (problem: string | null): Promise<void> => {
      if ((await servers.health(serverId))?.problem !== problem) await servers.setHealth(serverId, problem)
    }
    return (problem) => {
      const at = Date.now()
      if ((problem === last.problem && at - last.at < HEALTH_RECHECK_MS) || !this.#open.has(serverId)) return
      last = { problem, at }
      // Health is a hint, and is stored again at the next recheck.
      save(problem).catch(() => {})
    }
  }
}
