import { Refusal } from '../policy/refusal.ts'
import { hashSecret } from '../store/ids.ts'
import type { Key, Server } from '../store/registry/entities.ts'
import type { Store } from '../store/store.ts'
import type { Upstream } from '../upstream/upstream.ts'
import type { Upstreams } from '../upstream/upstreams.ts'
import { type Agent, loadAgent } from './keys/agent.ts'
import { type Terms, termsFor, termsName } from './keys/terms.ts'

/** A key's way to one server, true as of one revision of the store. */
export interface Grant extends Terms {
  revision: number
  agent: Agent
  server: Server
  upstream: Upstream
}

const MAX_AGENTS = 20_000

const INVALID_KEY = new Refusal(
  'invalid_key',
  'The API key is missing or wrong. Send "Authorization: Bearer sk-sable_…" with a key from "sablegw keys create".',
)
const UNKNOWN_SERVER = new Refusal(
  'unknown_server',
  "There is no such server, or it is not one of this key's. Check the URL.",
)
export const PAUSED: Refusal = new Refusal('paused', 'The gateway is paused. Ask the operator to run: sablegw resume')

/** Why this key cannot reach this server at all, if it cannot. */
export function closedTo(agent: Agent, server: Server): Refusal | undefined {
  if (!agent.mayUse(server)) return UNKNOWN_SERVER
  if (server.enabled) return undefined
  const { name } = server
  return new Refusal(
    'server_disabled',
    `The server "${name}" is disabled. Ask the operator to run: sablegw servers enable ${name}`,
  )
}

/** What has been read from the store since its revision last moved. */
class Known {
  readonly revision: number
  readonly bySecret = new Map<string, Agent>()
  readonly byId = new Map<string, Agent>()
  readonly grants = new Map<Agent, Map<string, Grant>>()
  readonly terms = new Map<string, Terms>()
  readonly upstreams = new Map<string, Upstream | Refusal>()
  servers: Server[] | undefined
  paused: boolean | undefined

  constructor(revision: number) {
    this.revision = revision
  }
}

function remembered<K, V>(map: Map<K, V>, key: K, make: () => V): V {
  let value = map.get(key)
  if (value === undefined) {
    value = make()
    map.set(key, value)
  }
  return value
}

/** Says who is calling and what they may reach. A change in the store applies to the next question. */
export class Access {
  readonly #store: Store
  readonly #upstreams: Upstreams
  #known = new Known(0)

  constructor(store: Store, upstreams: Upstreams) {
    this.#store = store
    this.#upstreams = upstreams
  }

  authenticate(secret: string | undefined): Agent | Refusal {
    if (!secret) return INVALID_KEY
    const known = this.#current()
    let agent = known.bySecret.get(secret)
    if (!agent) {
      const key = this.#store.keys.byHash(hashSecret(secret))
      if (!key) return INVALID_KEY
      agent = this.#agent(known, key.id)
      known.bySecret.set(secret, agent)
    }
    return agent.refusal(Date.now()) ?? agent
  }

  /** The key as it stands now. */
  refresh({ key }: Agent): Agent | Refusal {
    const agent = this.#agent(this.#current(), key.id)
    return agent.refusal(Date.now()) ?? agent
  }

  /** Decided afresh, for an agent that may have been authenticated a while ago. */
  grant(earlier: Agent, serverRef: string): Grant | Refusal {
    const agent = this.refresh(earlier)
    if (agent instanceof Refusal) return agent
    const known = this.#known
    const cached = known.grants.get(agent)?.get(serverRef)
    if (cached) return cached
    const server = this.server(serverRef)
    if (!server) return UNKNOWN_SERVER
    const closed = closedTo(agent, server)
    if (closed) return closed
    const upstream = remembered(known.upstreams, server.id, () => this.#upstreams.get(server))
    if (upstream instanceof Refusal) return upstream
    const terms = remembered(known.terms, termsName(agent, server), () => termsFor(agent, server))
    const grant = { ...terms, revision: known.revision, agent, server, upstream }
    remembered(known.grants, agent, () => new Map()).set(serverRef, grant)
    return grant
  }

  isPaused(): boolean {
    const known = this.#current()
    known.paused ??= this.#store.settings.get('paused') !== null
    return known.paused
  }

  /** A run's servers have no names outside their run. */
  server(idOrName: string): Server | undefined {
    const live = this.servers()
    return (
      live.find(({ id }) => id === idOrName) ?? live.find(({ name, run_id }) => name === idOrName && run_id === null)
    )
  }

  /** The live servers, of the operator and of runs. */
  servers(): Server[] {
    const known = this.#current()
    known.servers ??= this.#store.servers.live()
    return known.servers
  }

  #agent(known: Known, keyId: string): Agent {
    return remembered(known.byId, keyId, () => loadAgent(this.#store, this.#store.keys.byId(keyId) as Key))
  }

  #current(): Known {
    const revision = this.#store.revision()
    if (revision !== this.#known.revision || this.#known.byId.size > MAX_AGENTS) this.#known = new Known(revision)
    return this.#known
  }
}
