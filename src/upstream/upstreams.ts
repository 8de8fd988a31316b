import { Refusal } from '../policy/refusal.ts'
import type { Server, Target } from '../store/registry/entities.ts'
import type { Store } from '../store/store.ts'
import type { Network } from './address/network.ts'
import { notConnected, targetOfPerson } from './credentials/accounts.ts'
import { challengeKeeper } from './oauth/challenges.ts'
import { openTransport } from './open-transport.ts'
import { Upstream } from './upstream.ts'

/** Another process may store a server's health too, so even unchanged news is compared with the store this often. */
const HEALTH_RECHECK_MS = 5000

interface Open {
  upstream: Upstream
  personId: string | undefined
  dialling: string
}

/** A change to any of this takes a new transport. */
const dialling = ({ name, allow_private, max_response_bytes, per_person }: Server, target: Target): string =>
  JSON.stringify([name, allow_private, max_response_bytes, per_person === true, target])

/**
 * The servers that this process has connections or child processes for. Each account has a transport of its own, so
 * no session, cookie or process is shared between two.
 */
export class Upstreams {
  readonly #store: Store
  readonly #network: Network | undefined
  /** By server and person. */
  readonly #open = new Map<string, Open>()
  readonly #retiring = new Set<Upstream>()

  constructor(store: Store, network?: Network) {
    this.#store = store
    this.#network = network
  }

  /**
   * Opens sealed values, so callers keep the result until the store's revision moves. `ownerId` is the person who owns
   * the calling key, and counts only on a per-person server.
   */
  async get(server: Server, ownerId?: string): Promise<Upstream | Refusal> {
    const personId = server.per_person ? ownerId : undefined
    const target = await this.#targetOf(server, personId)
    if (target instanceof Refusal) return target
    const upstream = this.#upstreamFor(server, target, personId)
    await upstream.transport.reload?.()
    return upstream
  }

  /** Lets go of the servers and accounts that were removed, disabled or changed. */
  async sweep(): Promise<void> {
    for (const [name, open] of this.#open) {
      const server = await this.#store.servers.findLive(open.upstream.server.id)
      const target = server?.enabled ? await this.#targetOf(server, open.personId) : undefined
      const isCurrent = server && target && !(target instanceof Refusal) && open.dialling === dialling(server, target)
      if (!isCurrent && this.#open.get(name) === open) this.#retire(name, open, !server)
    }
  }

  async close(): Promise<void> {
    const all = [...this.#retiring, ...[...this.#open.values()].map(({ upstream }) => upstream)]
    this.#open.clear()
    await Promise.allSettled(all.map(({ transport }) => transport.close(true)))
  }

  async #targetOf(server: Server, personId: string | undefined): Promise<Target | Refusal> {
    const target = await this.#store.servers.target(server.id)
    if (!target) {
      const remedy = `Ask the operator to enter it again with: sablegw servers edit ${server.name}`
      return new Refusal('upstream_unreachable', `The address of the server "${server.name}" was lost. ${remedy}`)
    }
    if (!server.per_person) return target
    const own = personId === undefined ? undefined : await targetOfPerson(this.#store, server, target, personId)
    return own ?? notConnected(this.#store, server, target, personId)
  }

  #upstreamFor(server: Server, target: Target, personId: string | undefined): Upstream {
    const name = `${server.id} ${personId ?? ''}`
    const open = this.#open.get(name)
    if (open?.dialling === dialling(server, target)) return Object.assign(open.upstream, { server })
    if (open) this.#retire(name, open, false)
    const transport = openTransport(this.#store, server, target, { network: this.#network, personId })
    const upstream: Upstream = new Upstream(server, transport, {
      credential: personId,
      isCommand: target.transport === 'stdio',
      onHealth: this.#healthKeeper(server.id, () => this.#open.get(name)?.upstream === upstream),
      onChallenge: server.run_id ? undefined : challengeKeeper(this.#store, server.id),
    })
    this.#open.set(name, { upstream, personId, dialling: dialling(server, target) })
    return upstream
  }

  #retire(name: string, { upstream }: Open, force: boolean): void {
    this.#open.delete(name)
    this.#retiring.add(upstream)
    const forget = (): boolean => this.#retiring.delete(upstream)
    upstream.transport.close(force).then(forget, forget)
  }

  #healthKeeper(serverId: string, isCurrent: () => boolean): (problem: string | null) => void {
    const { servers } = this.#store
    let last = { problem: null as string | null, at: 0 }
    const save = async (problem: string | null): Promise<void> => {
      if ((await servers.health(serverId))?.problem !== problem) await servers.setHealth(serverId, problem)
    }
    return (problem) => {
      const at = Date.now()
      if ((problem === last.problem && at - last.at < HEALTH_RECHECK_MS) || !isCurrent()) return
      last = { problem, at }
      // Health is a hint, and is stored again at the next recheck.
      save(problem).catch(() => {})
    }
  }
}
