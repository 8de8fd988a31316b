import { HOUR_MS } from '../../policy/periods.ts'
import type { Refusal } from '../../policy/refusal.ts'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import type { Collection } from '../../store/documents.ts'
import { newId } from '../../store/ids.ts'
import { CAPABILITIES_META, META_PREFIX, MODERN_VERSION, SESSION_HEADER } from '../../wire/mcp.ts'
import type { Agent } from '../keys/agent.ts'
import type { McpRequest } from '../request/read-request.ts'
import { UNKNOWN_SESSION } from '../sessions.ts'
import { isWithin } from './listing-cache.ts'
import { type ClientProfile, profileOf } from './profile.ts'
import { Session } from './session.ts'
import type { SessionListingParts } from './session-listing.ts'

/** Stands where a server's id does in the store's list of sessions. */
const ONE_URL = 'one-url'
const CONFIRMED_FOR_MS = 5000
const IDLE_MS = 2 * HOUR_MS
/** In memory. Past it the one unused for longest is put aside, and is opened again if its client comes back. */
const MAX_OPEN_PER_ROOT = 1000
/** Each may hold a connection to its server. */
const MAX_LINKS_PER_ROOT = 2000
const MAX_SAVED_PER_KEY = 32
const SAVED_FOR_MS = 30 * 24 * HOUR_MS

/** What a client has asked for that lasts. */
interface Saved {
  scope: string
  logLevel?: string
  subscriptions: string[]
}

/** By key, the latest first. */
const SAVED: Collection<Saved[]> = { name: 'one-url-sessions', sealed: true }

/** The client's profile travels in the id, so that any process can take the session up. */
const idFor = (profile: ClientProfile): string =>
  `${newId('one')}.${Buffer.from(JSON.stringify(profile)).toString('base64url')}`

const profileIn = (id: string): ClientProfile => JSON.parse(Buffer.from(id.split('.')[1] ?? '', 'base64url').toString())

/** The sessions of the one URL. The store says whose each is, and all the rest can be opened again. */
export class Sessions {
  readonly #parts: Omit<SessionListingParts, 'onChange'>
  readonly #byRoot = new Map<string, Map<string, Session>>()

  constructor(parts: Omit<SessionListingParts, 'onChange'>) {
    this.#parts = parts
  }

  all(): Session[] {
    return [...this.#byRoot.values()].flatMap((sessions) => [...sessions.values()])
  }

  async open(agent: Agent, profile: ClientProfile): Promise<Session> {
    const id = idFor(profile)
    await this.#parts.store.sessions.open(agent.key, ONE_URL, id)
    return this.#add(agent, id, id, profile)
  }

  async of(agent: Agent, { outgoing, params, isModern }: McpRequest): Promise<Session | Refusal> {
    const id = outgoing.headers[SESSION_HEADER]
    if (id !== undefined) {
      const session = this.#find(agent, id)
      return session && isWithin(session.confirmedAt, CONFIRMED_FOR_MS) ? session : this.#fromStore(agent, id)
    }
    const meta = isModern ? params._meta : undefined
    const profile = profileOf(
      meta?.get(CAPABILITIES_META),
      meta?.get(`${META_PREFIX}clientInfo`),
      meta && MODERN_VERSION,
    )
    // No header can hold a line break, so no id is such a name.
    const name = `\n${profile.capabilities}`
    return this.#find(agent, name) ?? this.#add(agent, name, undefined, profile)
  }

  /** Keeps its log level and subscriptions for a restart. */
  async save({ id, keyId, scope, logLevel, subscriptions }: Session): Promise<void> {
    if (id === undefined) return
    const saved = { scope, logLevel, subscriptions: [...subscriptions] }
    const latest = (all: Saved[] = []): Saved[] =>
      [saved, ...all.filter((other) => other.scope !== scope)].slice(0, MAX_SAVED_PER_KEY)
    await this.#parts.store.documents(SAVED).update(keyId, latest, { expiresAt: Date.now() + SAVED_FOR_MS })
  }

  async end(agent: Agent, session: Session): Promise<void> {
    await this.#parts.store.sessions.close(agent.key, ONE_URL, session.id as string)
    this.#drop(agent, session)
  }

  #drop(agent: Agent, session: Session): void {
    this.#byRoot.get(agent.key.root_id)?.delete(`${session.keyId} ${session.id}`)
    void session.close()
  }

  /** Lets go of the sessions that nobody has used for long, and of those that `isOver` picks. */
  async sweep(isOver: (session: Session) => Promise<boolean>): Promise<void> {
    for (const [rootId, sessions] of this.#byRoot) {
      for (const [name, session] of sessions) {
        const isWanted = !(await isOver(session)) && Date.now() - session.usedAt < IDLE_MS
        if (isWanted || !session.isIdle) continue
        sessions.delete(name)
        void session.close()
      }
      dropSurplusLinks([...sessions.values()])
      if (sessions.size === 0) this.#byRoot.delete(rootId)
    }
  }

  #find({ key }: Agent, name: string): Session | undefined {
    const session = this.#byRoot.get(key.root_id)?.get(`${key.id} ${name}`)
    if (session) session.usedAt = Date.now()
    return session
  }

  async #fromStore(agent: Agent, id: string): Promise<Session | Refusal> {
    const { store } = this.#parts
    const exists = await store.sessions.belongsTo(agent.key, ONE_URL, id)
    const allSaved = exists && !this.#find(agent, id) ? await store.documents(SAVED).get(agent.key.id) : undefined
    const open = this.#find(agent, id)
    if (open && !exists) this.#drop(agent, open)
    if (!exists) return UNKNOWN_SESSION
    if (open) return Object.assign(open, { confirmedAt: Date.now() })
    const session = this.#add(agent, id, id, profileIn(id))
    const saved = allSaved?.find(({ scope }) => scope === session.scope)
    session.logLevel = saved?.logLevel
    for (const uri of saved?.subscriptions ?? []) session.subscriptions.add(uri)
    session.needsResubscribing = session.subscriptions.size > 0
    return session
  }

  #add({ key }: Agent, name: string, id: string | undefined, profile: ClientProfile): Session {
    const sessions = this.#byRoot.get(key.root_id) ?? new Map<string, Session>()
    if (sessions.size >= MAX_OPEN_PER_ROOT) putOneAside(sessions)
    const session = new Session(
      { id, keyId: key.id, profile, scope: nodeCrypto.sha256(name).slice(0, 32) },
      this.#parts,
    )
    this.#byRoot.set(key.root_id, sessions.set(`${key.id} ${name}`, session))
    return session
  }
}

/** One that holds nothing goes first. */
function putOneAside(sessions: Map<string, Session>): void {
  const idle = [...sessions].filter(([, { isIdle }]) => isIdle)
  const [name, session] =
    idle.sort(([, a], [, b]) => Math.sign(a.links.size) - Math.sign(b.links.size) || a.usedAt - b.usedAt)[0] ?? []
  sessions.delete(name ?? '')
  void session?.close()
}

function dropSurplusLinks(sessions: Session[]): void {
  let surplus = sessions.reduce((sum, { links }) => sum + links.size, 0) - MAX_LINKS_PER_ROOT
  for (const session of surplus > 0 ? sessions.sort((a, b) => a.usedAt - b.usedAt) : []) {
    for (const link of session.links.values()) if (link.isIdle && surplus-- > 0) void session.unlink(link)
  }
}
