import { Refusal } from '../policy/refusal.ts'
import { hashSecret } from '../store/ids.ts'
import type { Key, Server } from '../store/registry/entities.ts'
import type { Store } from '../store/store.ts'
import type { Upstream } from '../upstream/upstream.ts'
import type { Upstreams } from '../upstream/upstreams.ts'
import { type AccessToken, findAccessToken } from './keys/access-tokens.ts'
import { type Agent, loadAgent } from './keys/agent.ts'
import { loadTerms, type Terms, termsName } from './keys/terms.ts'

/** A key's way to one server, true as of one revision of the store. */
export interface Grant extends Terms {
  revision: number
  agent: Agent
  server: Server
  upstream: Upstream
  isPaused: boolean
}

const MAX_KNOWN = 40_000

const INVALID_KEY = new Refusal(
  'invalid_key',
  'The API key is missing or wrong. Send "Authorization: Bearer sk-sable_…" with a key from "sablegw keys create".',
)
const INVALID_TOKEN = new Refusal('invalid_key', 'This access token has expired, or is for another URL. Get a new one.')
const UNKNOWN_SERVER = new Refusal(
  'unknown_server',
  "There is no such server, or it is not one of this key's. Check the URL.",
)

/** The refusal of a key that is known, but was revoked or has expired. */
export class EndedKey extends Refusal {
  readonly agent: Agent

  constructor(agent: Agent, { code, message }: Refusal) {
    super(code, message)
    this.agent = agent
  }
}

/** Why this key cannot reach this server at all, if it cannot. */
function closedTo(agent: Agent, server: Server): Refusal | undefined {
  if (!agent.mayUse(server)) return UNKNOWN_SERVER
  if (server.enabled) return undefined
  const { name } = server
  return new Refusal(
    'server_disabled',
    `The server "${name}" is disabled. Ask the operator to run: sablegw servers enable ${name}`,
  )
}

/** Reads each thing once, however many ask at the same time. A failure is not kept. */
class Memo<Value> {
  readonly #values = new Map<string, Promise<Value>>()

  get size(): number {
    return this.#values.size
  }

  get(name: string, read: () => Value | Promise<Value>): Promise<Value> {
    let value = this.#values.get(name)
    if (!value) {
      value = Promise.resolve().then(read)
      value.catch(() => this.#values.delete(name))
      this.#values.set(name, value)
    }
    return value
  }
}

/** A key, or an OAuth token that stands for one. */
interface Credential {
  agent: Agent
  token: AccessToken | undefined
}

/** What has been read from the store since its revision last moved. */
class Known {
  readonly revision: number
  readonly bySecret = new Map<string, Credential>()
  readonly grants = new Map<Agent, Map<string, Grant>>()
  readonly agents = new Memo<Agent>()
  readonly terms = new Memo<Terms>()
  readonly upstreams = new Memo<Upstream | Refusal>()
  readonly shared = new Memo<{ servers: Server[]; isPaused: boolean; publicUrl: string }>()

  constructor(revision: number) {
    this.revision = revision
  }
}

/** Says who is calling and what they may reach. A change in the store applies to the next request. */
export class Access {
  readonly #store: Store
  readonly #upstreams: Upstreams
  #known = new Known(0)

  constructor(store: Store, upstreams: Upstreams) {
    this.#store = store
    this.#upstreams = upstreams
  }

  /** An OAuth token is taken only at the `path` that it was issued for. */
  async authenticate(secret: string | undefined, path?: string): Promise<Agent | Refusal> {
    if (!secret) return INVALID_KEY
    const known = this.#at(await this.#store.freshRevision())
    const credential = known.bySecret.get(secret) ?? (await this.#credential(known, secret))
    if (!credential) return INVALID_KEY
    const { agent, token } = credential
    const now = Date.now()
    if (token && (token.path !== path || now >= token.expiresAt)) return INVALID_TOKEN
    const ended = agent.refusal(now)
    return ended ? new EndedKey(agent, ended) : agent
  }

  /** The key with this id, as it stands now. */
  async agent(keyId: string): Promise<Agent | Refusal> {
    const agent = await this.#agent(this.#at(this.#store.revision()), keyId)
    return agent.refusal(Date.now()) ?? agent
  }

  /** The same for an agent that was authenticated a while ago, whose secret may have been replaced since. */
  async refresh(earlier: Agent): Promise<Agent | Refusal> {
    const agent = await this.#agent(this.#at(this.#store.revision()), earlier.key.id)
    return endOf(earlier, agent) ?? agent
  }

  /** Decided afresh, for an agent that may have been authenticated a while ago. */
  async grant(earlier: Agent, serverRef: string): Promise<Grant | Refusal> {
    const known = this.#at(this.#store.revision())
    const cached = known.grants.get(earlier)?.get(serverRef)
    if (cached) return earlier.refusal(Date.now()) ?? cached

    const agent = await this.#agent(known, earlier.key.id)
    const { servers, isPaused } = await this.#shared(known)
    const server = named(servers, serverRef)
    const closed = endOf(earlier, agent) ?? (server && closedTo(agent, server))
    if (closed || !server) return closed ?? UNKNOWN_SERVER
    const ownerId = server.per_person ? agent.personId : undefined
    const upstream = await known.upstreams.get(`${server.id} ${ownerId}`, () => this.#upstreams.get(server, ownerId))
    if (upstream instanceof Refusal) return upstream
    const terms = await known.terms.get(termsName(agent, server), () => loadTerms(this.#store, agent, server))
    const grant = { ...terms, revision: known.revision, agent, server, upstream, isPaused }
    known.grants.set(agent, (known.grants.get(agent) ?? new Map()).set(serverRef, grant))
    return grant
  }

  async isPaused(): Promise<boolean> {
    return (await this.#shared(this.#at(this.#store.revision()))).isPaused
  }

  async publicUrl(): Promise<string> {
    return (await this.#shared(this.#at(this.#store.revision()))).publicUrl
  }

  /** The live servers, of the operator and of runs. */
  async servers(): Promise<Server[]> {
    return (await this.#shared(this.#at(this.#store.revision()))).servers
  }

  async server(idOrName: string): Promise<Server | undefined> {
    return named(await this.servers(), idOrName)
  }

  async #credential(known: Known, secret: string): Promise<Credential | undefined> {
    const token = await findAccessToken(this.#store, secret)
    const keyId = token?.keyId ?? (await this.#store.keys.byHash(hashSecret(secret)))?.id
    if (!keyId) return undefined
    const credential = { agent: await this.#agent(known, keyId), token }
    known.bySecret.set(secret, credential)
    return credential
  }

  #shared(known: Known): ReturnType<Known['shared']['get']> {
    const { servers, settings } = this.#store
    return known.shared.get('', async () => ({
      servers: await servers.live(),
      isPaused: (await settings.get('paused')) !== null,
      publicUrl: await settings.get('public_url'),
    }))
  }

  #agent(known: Known, keyId: string): Promise<Agent> {
    return known.agents.get(keyId, async () => loadAgent(this.#store, (await this.#store.keys.byId(keyId)) as Key))
  }

  #at(revision: number): Known {
    if (revision !== this.#known.revision || this.#known.agents.size + this.#known.bySecret.size > MAX_KNOWN)
      this.#known = new Known(revision)
    return this.#known
  }
}

/** A run's servers have no names outside their run. */
const named = (servers: Server[], idOrName: string): Server | undefined =>
  servers.find(({ id }) => id === idOrName) ?? servers.find(({ name, run_id }) => name === idOrName && run_id === null)

const endOf = (earlier: Agent, now: Agent): Refusal | undefined =>
  earlier.key.hash === now.key.hash ? now.refusal(Date.now()) : INVALID_KEY
