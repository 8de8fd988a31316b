import { setTimeout as sleep } from 'node:timers/promises'
import { HOUR_MS, MINUTE_MS } from '../../policy/periods.ts'
import { newId } from '../../store/ids.ts'
import type { Store } from '../../store/store.ts'
import { readListing } from '../../upstream/client/read-listing.ts'
import { ClientSession } from '../../upstream/client/session.ts'
import { unusable } from '../../upstream/failures.ts'
import { notSent } from '../../upstream/route.ts'
import type { Grant } from '../access.ts'
import {
  type Audience,
  credentialPrefix,
  type ListingHead,
  listingHeads,
  listingKey,
  listingOnRecord,
  NO_CAPABILITIES,
  recordListing,
} from '../listings/record.ts'
import { ExposedListing } from './exposed-listing.ts'

/** How long a listing waits for a server, and for one that failed the last time. */
export const PATIENCE_MS = 5000
const SHORT_PATIENCE_MS = 500
const MAX_AGE_MS = MINUTE_MS
const BETWEEN_FETCHES_MS = 2000
/** Clients choose their capabilities freely, and each new set may start a process. */
const FETCHES_A_MINUTE = 30

/** What this process knows of one listing on record. */
interface Slot {
  key: string
  head?: ListingHead
  /** The store's revision when the head was read, and the time. */
  readAt?: [revision: number, time: number]
  loaded?: { name: string; listing: Promise<ExposedListing | undefined> }
  /** Resolves when the fetch that is under way has ended, or has had its time. */
  fetching?: Promise<unknown>
  triedAt: number
  hasFailed: boolean
  usedAt: number
}

const audienceOf = ({ server, upstream }: Grant, capabilities: string): Audience => ({
  server,
  credential: upstream.credential,
  capabilities,
})

const isWithin = (time: number, milliseconds: number): boolean => Math.abs(Date.now() - time) < milliseconds

/** The listings on record, held once in memory for all keys, fetched when missing and refreshed when old. */
export class Catalogue {
  /** Moves whenever a fetch has ended well. */
  fetched = 0
  readonly #store: Store
  readonly #onFault: (error: unknown) => void
  readonly #slots = new Map<string, Slot>()
  /** When each server was lately asked, by credential. */
  readonly #fetchTimes = new Map<string, number[]>()
  readonly #underway = new Set<ClientSession>()
  #isClosed = false

  constructor(store: Store, onFault: (error: unknown) => void) {
    this.#store = store
    this.#onFault = onFault
  }

  /** Each server's listing for such a client. Until one is on record, that for a client with no capabilities stands in. */
  async listings(grants: Grant[], capabilities: string, waits: boolean): Promise<(ExposedListing | undefined)[]> {
    const sets = new Set([capabilities, NO_CAPABILITIES])
    const slots = grants.flatMap((grant) => [...sets].map((set) => this.#slot(grant, set)))
    await this.#readHeads(waits ? slots : slots.filter((slot) => !this.#wasJustRead(slot)))
    const listingOf = async (grant: Grant): Promise<ExposedListing | undefined> => {
      const slot = this.#slot(grant, capabilities)
      const isDue = !slot.head?.fetchedAt
      // A command is not started for the sake of a listing. It is asked again when a session has started it.
      if (isDue || (this.isOld(grant, capabilities) && !grant.upstream.isCommand)) {
        const fetching = this.refresh(grant, capabilities)
        if (isDue && waits) await fetching
      }
      return (await this.#load(grant, slot)) ?? this.#load(grant, this.#slot(grant, NO_CAPABILITIES))
    }
    return Promise.all(grants.map(listingOf))
  }

  /** The head of the listing on record, read afresh. */
  async head(grant: Grant, capabilities: string): Promise<ListingHead | undefined> {
    const slot = this.#slot(grant, capabilities)
    await this.#readHeads([slot])
    return slot.head
  }

  isOld(grant: Grant, capabilities: string): boolean {
    return !isWithin(this.#slot(grant, capabilities).head?.fetchedAt ?? 0, MAX_AGE_MS)
  }

  /** Asks the server in a session of its own, so that no client's state gets on record. Never rejects. */
  async refresh(grant: Grant, capabilities: string): Promise<void> {
    const slot = this.#slot(grant, capabilities)
    if (!slot.fetching && !isWithin(slot.triedAt, BETWEEN_FETCHES_MS) && this.#takeTurn(grant)) {
      const fetching = this.#fetch(grant, capabilities, slot)
        .catch((error: unknown) => this.#isClosed || this.#onFault(error))
        .finally(() => Object.assign(slot, { fetching: undefined, triedAt: Date.now() }))
      const patience = slot.hasFailed ? SHORT_PATIENCE_MS : PATIENCE_MS
      slot.fetching = Promise.race([fetching, sleep(patience, undefined, { ref: false })])
    }
    await slot.fetching
  }

  sweep(): void {
    for (const { key, usedAt } of this.#slots.values()) if (!isWithin(usedAt, HOUR_MS)) this.#slots.delete(key)
    for (const [key, [latest = 0]] of this.#fetchTimes) if (!isWithin(latest, MINUTE_MS)) this.#fetchTimes.delete(key)
  }

  async close(): Promise<void> {
    this.#isClosed = true
    await Promise.all([...this.#underway].map((session) => session.close()))
  }

  #slot(grant: Grant, capabilities: string): Slot {
    const key = listingKey(audienceOf(grant, capabilities))
    const slot = this.#slots.get(key) ?? { key, triedAt: 0, hasFailed: false, usedAt: 0 }
    slot.usedAt = Date.now()
    this.#slots.set(key, slot)
    return slot
  }

  #wasJustRead({ readAt }: Slot): boolean {
    return readAt?.[0] === this.#store.revision() && isWithin(readAt[1], BETWEEN_FETCHES_MS)
  }

  async #readHeads(slots: Slot[]): Promise<void> {
    if (slots.length === 0) return
    const readAt: Slot['readAt'] = [this.#store.revision(), Date.now()]
    const heads = await listingHeads(
      this.#store,
      slots.map(({ key }) => key),
    )
    for (const slot of slots) Object.assign(slot, { head: heads.get(slot.key), readAt })
  }

  async #load({ server }: Grant, slot: Slot): Promise<ExposedListing | undefined> {
    if (!slot.head) return undefined
    const name = `${server.name} ${slot.head.digest}`
    if (slot.loaded?.name !== name) {
      const read = async (): Promise<ExposedListing | undefined> => {
        const listing = await listingOnRecord(this.#store, slot.key)
        return listing && new ExposedListing(server.name, listing)
      }
      const twin = [...this.#slots.values()].find(({ loaded }) => loaded?.name === name)
      slot.loaded = twin?.loaded ?? { name, listing: read() }
    }
    return slot.loaded.listing.catch((error: unknown) => {
      slot.loaded = undefined
      throw error
    })
  }

  #takeTurn(grant: Grant): boolean {
    const name = credentialPrefix(audienceOf(grant, NO_CAPABILITIES))
    const recent = this.#fetchTimes.get(name)?.filter((time) => isWithin(time, MINUTE_MS)) ?? []
    if (recent.length >= FETCHES_A_MINUTE || this.#isClosed) return false
    this.#fetchTimes.set(name, [Date.now(), ...recent])
    return true
  }

  async #fetch(grant: Grant, capabilities: string, slot: Slot): Promise<void> {
    const { upstream, server, agent } = grant
    const sender = { keyId: agent.key.id, rootId: agent.key.root_id, scope: newId('listing') }
    const session = new ClientSession(upstream, { ...sender, capabilities })
    const late = notSent(unusable(server, `it did not list its tools within ${PATIENCE_MS / 1000} s`))
    const timer = setTimeout(() => upstream.isCommand || upstream.noteOutcome(late), PATIENCE_MS).unref()
    this.#underway.add(session)
    const given = await readListing(session).finally(() => {
      clearTimeout(timer)
      void session.close().finally(() => this.#underway.delete(session))
    })
    slot.hasFailed = 'failure' in given
    if ('failure' in given) return upstream.noteOutcome(notSent(given.failure))
    await recordListing(this.#store, audienceOf(grant, capabilities), given)
    await this.#readHeads([slot])
    this.fetched++
  }
}
