import { HOUR_MS } from '../../policy/periods.ts'
import type { Store } from '../../store/store.ts'
import { type ListingHead, listingHeads, listingOnRecord } from '../listings/record.ts'
import { ExposedListing } from './exposed-listing.ts'

const JUST_NOW_MS = 2000
/** For one server and credential, as many as the record keeps and those that it has lately let go. */
const MAX_ENTRIES_EACH = 32

interface Entry {
  head: ListingHead
  /** The store's revision when the head was read. */
  revision: number
  readAt: number
  loaded?: { name: string; listing: Promise<ExposedListing | undefined> }
}

export const isWithin = (time: number, milliseconds: number): boolean => Math.abs(Date.now() - time) < milliseconds

/** The listings on record, by their keys. Equal listings are held once, however many keys and clients read them. */
export class ListingCache {
  readonly #store: Store
  readonly #entries = new Map<string, Entry>()

  constructor(store: Store) {
    this.#store = store
  }

  /** Brings the heads up to date. Unless `isExact`, one that was read a moment ago will do. */
  async read(keys: string[], isExact: boolean): Promise<void> {
    const [revision, readAt] = [this.#store.revision(), Date.now()]
    const wasJustRead = (entry?: Entry): boolean => entry?.revision === revision && isWithin(entry.readAt, JUST_NOW_MS)
    const due = isExact ? keys : keys.filter((key) => !wasJustRead(this.#entries.get(key)))
    const heads = due.length > 0 ? await listingHeads(this.#store, due) : undefined
    for (const key of due) {
      const [head, entry] = [heads?.get(key), this.#entries.get(key)]
      if (head) this.#entries.set(key, Object.assign(entry ?? {}, { head, revision, readAt }))
      else this.#entries.delete(key)
    }
  }

  head(key: string): ListingHead | undefined {
    return this.#entries.get(key)?.head
  }

  async listing(key: string, server: string): Promise<ExposedListing | undefined> {
    const entry = this.#entries.get(key)
    if (!entry) return undefined
    const name = `${server} ${entry.head.digest}`
    if (entry.loaded?.name !== name) {
      const twin = [...this.#entries.values()].find(({ loaded }) => loaded?.name === name)
      entry.loaded = twin?.loaded ?? { name, listing: this.#load(key, server) }
    }
    const { listing } = entry.loaded
    return listing.finally(async () => {
      // What could not be read is tried again.
      if (!(await listing.catch(() => undefined))) entry.loaded = undefined
    })
  }

  sweep(): void {
    const counts = new Map<string, number>()
    for (const [key, { readAt }] of [...this.#entries].sort(([, a], [, b]) => b.readAt - a.readAt)) {
      const prefix = key.slice(0, key.lastIndexOf(':'))
      const count = (counts.get(prefix) ?? 0) + 1
      counts.set(prefix, count)
      if (count > MAX_ENTRIES_EACH || !isWithin(readAt, HOUR_MS)) this.#entries.delete(key)
    }
  }

  async #load(key: string, server: string): Promise<ExposedListing | undefined> {
    const listing = await listingOnRecord(this.#store, key)
    return listing && new ExposedListing(server, listing)
  }
}
