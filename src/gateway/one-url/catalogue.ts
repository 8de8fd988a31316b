import { setTimeout as sleep } from 'node:timers/promises'
import { HOUR_MS, MINUTE_MS } from '../../policy/periods.ts'
import { newId } from '../../store/ids.ts'
import type { Store } from '../../store/store.ts'
import { readListing } from '../../upstream/client/read-listing.ts'
import { ClientSession } from '../../upstream/client/session.ts'
import { unusable } from '../../upstream/failures.ts'
import { notSent } from '../../upstream/route.ts'
import { isModern, MODERN_VERSION } from '../../wire/mcp.ts'
import type { Grant } from '../access.ts'
import { listingOfPins } from '../listings/listing.ts'
import { type Audience, type ListingHead, listingKey, NO_CAPABILITIES, recordListing } from '../listings/record.ts'
import { ExposedListing } from './exposed-listing.ts'
import { isWithin, ListingCache } from './listing-cache.ts'
import type { ClientProfile } from './profile.ts'

/** How long a listing waits for a server, and for one that failed the last time. */
export const PATIENCE_MS = 5000
const SHORT_PATIENCE_MS = 500
const MAX_AGE_MS = MINUTE_MS
const BETWEEN_FETCHES_MS = 2000
/** For one root key at one server. Clients choose their capabilities freely, and each new set may start a process. */
const FETCHES_A_MINUTE = 8

/** The latest fetch of one listing. */
interface Fetch {
  /** Resolves when it has ended, or has had its time. */
  awaited: Promise<unknown>
  endedAt: number | undefined
  hasFailed: boolean
  standIn?: Promise<ExposedListing>
}

const PLAIN_CLIENT: ClientProfile = { capabilities: NO_CAPABILITIES }

const audienceOf = ({ server, upstream }: Grant, { capabilities, version }: ClientProfile): Audience => ({
  server,
  credential: upstream.credential,
  capabilities,
  isModern: isModern(version),
})

export const isOld = ({ fetchedAt }: ListingHead): boolean => !isWithin(fetchedAt, MAX_AGE_MS)

/** Gives each server's listing from the record, which it fills when one is missing and refreshes when one is old. */
export class Catalogue {
  /** Moves whenever a fetch has ended well. */
  fetched = 0
  readonly #store: Store
  readonly #cache: ListingCache
  readonly #onFault: (error: unknown) => void
  readonly #fetches = new Map<string, Fetch>()
  /** When each server was lately asked, by root key. */
  readonly #fetchTimes = new Map<string, number[]>()
  readonly #underway = new Set<ClientSession>()
  #isClosed = false

  constructor(store: Store, onFault: (error: unknown) => void) {
    this.#store = store
    this.#cache = new ListingCache(store)
    this.#onFault = onFault
  }

  /** With `waits`, a listing that is missing is waited for. */
  async listings(grants: Grant[], client: ClientProfile, waits: boolean): Promise<(ExposedListing | undefined)[]> {
    const keys = grants.flatMap((grant) => [client, PLAIN_CLIENT].map((it) => listingKey(audienceOf(grant, it))))
    await this.#cache.read([...new Set(keys)], waits)
    return Promise.all(grants.map((grant) => this.#listing(grant, client, waits)))
  }

  /** The head of the listing on record, read afresh. */
  async head(grant: Grant, client: ClientProfile): Promise<ListingHead | undefined> {
    await this.#cache.read([listingKey(audienceOf(grant, PLAIN_CLIENT))], false)
    const key = listingKey(await this.#audience(grant, client))
    await this.#cache.read([key], true)
    return this.#cache.head(key)
  }

  /** Asks the server in a session of its own, so that no client's state gets on record. */
  async refresh(grant: Grant, client: ClientProfile): Promise<void> {
    await this.#refresh(grant, await this.#audience(grant, client))
  }

  sweep(): void {
    this.#cache.sweep()
    for (const [key, { endedAt, hasFailed }] of this.#fetches) {
      if (endedAt && !isWithin(endedAt, hasFailed ? HOUR_MS : MINUTE_MS)) this.#fetches.delete(key)
    }
    for (const [key, [latest = 0]] of this.#fetchTimes) if (!isWithin(latest, MINUTE_MS)) this.#fetchTimes.delete(key)
  }

  async close(): Promise<void> {
    this.#isClosed = true
    await Promise.all([...this.#underway].map((session) => session.close()))
  }

  /** With no capabilities on either side, the eras differ only where a server wraps outputs for the older one. */
  async #audience(grant: Grant, client: ClientProfile): Promise<Audience> {
    const own = audienceOf(grant, client)
    if (!own.isModern || own.capabilities !== NO_CAPABILITIES) return own
    const plain = audienceOf(grant, PLAIN_CLIENT)
    return (await this.#cache.listing(listingKey(plain), grant.server.name))?.hasWrappedOutputs ? own : plain
  }

  async #listing(grant: Grant, client: ClientProfile, waits: boolean): Promise<ExposedListing | undefined> {
    const audience = await this.#audience(grant, client)
    const key = listingKey(audience)
    const head = this.#cache.head(key)
    const isDue = !head?.fetchedAt
    // A command is not started for the sake of a listing. It is asked again when a session has started it.
    if (isDue || (isOld(head) && !grant.upstream.isCommand)) {
      const fetching = this.#refresh(grant, audience)
      if (isDue && waits) await fetching
    }
    return (await this.#cache.listing(key, grant.server.name)) ?? this.#standIn(grant, key)
  }

  /** The listing for a plain client, or else, for a command that is still starting, the tools that its pins hold. */
  async #standIn(grant: Grant, key: string): Promise<ExposedListing | undefined> {
    const { server, upstream } = grant
    const plain = await this.#cache.listing(listingKey(audienceOf(grant, PLAIN_CLIENT)), server.name)
    const fetch = this.#fetches.get(key)
    // Pins hold what was listed to anyone, and so cannot stand for one person's listing.
    if (plain || !fetch || fetch.endedAt || !upstream.isCommand || upstream.credential) return plain
    fetch.standIn ??= listingOfPins(this.#store, server).then((listing) => new ExposedListing(server.name, listing))
    return fetch.standIn
  }

  /** Never rejects. */
  #refresh(grant: Grant, audience: Audience): Promise<unknown> | undefined {
    if (this.#isClosed) return undefined
    const key = listingKey(audience)
    const last = this.#fetches.get(key)
    if (last && (!last.endedAt || isWithin(last.endedAt, BETWEEN_FETCHES_MS))) return last.awaited
    const plain = audienceOf(grant, PLAIN_CLIENT)
    // The plain listing stands in for all others, so nobody can use up its turns.
    if (key !== listingKey(plain) && !this.#takeTurn(grant)) {
      return this.#cache.head(listingKey(plain)) ? undefined : this.#refresh(grant, plain)
    }
    const fetching = this.#fetch(grant, audience)
      .catch((error: unknown) => void (this.#isClosed || this.#onFault(error)))
      .then((isFetched) => Object.assign(fetch, { endedAt: Date.now(), hasFailed: !isFetched, standIn: undefined }))
    const patience = sleep(last?.hasFailed ? SHORT_PATIENCE_MS : PATIENCE_MS, undefined, { ref: false })
    const fetch: Fetch = { awaited: Promise.race([fetching, patience]), endedAt: undefined, hasFailed: false }
    this.#fetches.set(key, fetch)
    return fetch.awaited
  }

  #takeTurn({ server, agent }: Grant): boolean {
    const name = server.id + agent.key.root_id
    const recent = this.#fetchTimes.get(name)?.filter((time) => isWithin(time, MINUTE_MS)) ?? []
    if (recent.length >= FETCHES_A_MINUTE) return false
    this.#fetchTimes.set(name, [Date.now(), ...recent])
    return true
  }

  async #fetch({ upstream, server, agent }: Grant, audience: Audience): Promise<boolean> {
    const session = new ClientSession(upstream, {
      keyId: agent.key.id,
      rootId: agent.key.root_id,
      scope: newId('listing'),
      capabilities: audience.capabilities,
      version: audience.isModern ? MODERN_VERSION : undefined,
    })
    const late = notSent(unusable(server, `it did not list its tools within ${PATIENCE_MS / 1000} s`))
    const timer = setTimeout(() => upstream.isCommand || upstream.noteOutcome(late), PATIENCE_MS).unref()
    this.#underway.add(session)
    const given = await readListing(session).finally(() => {
      clearTimeout(timer)
      void session.close().finally(() => this.#underway.delete(session))
    })
    if ('failure' in given) {
      upstream.noteOutcome(notSent(given.failure))
      return false
    }
    await recordListing(this.#store, audience, given, { inBackground: true })
    await this.#cache.read([listingKey(audience)], true)
    this.fetched++
    return true
  }
}
