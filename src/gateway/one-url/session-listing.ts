import { setTimeout as sleep } from 'node:timers/promises'
import type { Store } from '../../store/store.ts'
import { readListing } from '../../upstream/client/read-listing.ts'
import type { ClientSession } from '../../upstream/client/session.ts'
import type { Grant } from '../access.ts'
import { adaptListing, digestOf } from '../listings/listing.ts'
import { noteDefinitions } from '../listings/pins.ts'
import { type Catalogue, isOld, PATIENCE_MS } from './catalogue.ts'
import { ExposedListing } from './exposed-listing.ts'
import type { ClientProfile } from './profile.ts'

/** A server that announces changes without end is asked no more often than this. */
const BETWEEN_LISTINGS_MS = 200

export interface SessionListingParts {
  store: Store
  catalogue: Catalogue
  onChange(): void
  onFault(error: unknown): void
}

/** What a server lists in one session, where that is not what is on record: a tool may have unlocked others there. */
export class SessionListing {
  readonly #link: { grant: Grant; session: ClientSession }
  readonly #client: ClientProfile
  readonly #parts: SessionListingParts
  #own: ExposedListing | undefined
  #refreshing: Promise<void> | undefined
  #isDue = false
  #isClosed = false

  constructor(link: { grant: Grant; session: ClientSession }, client: ClientProfile, parts: SessionListingParts) {
    this.#link = link
    this.#client = client
    this.#parts = parts
  }

  /** This session's listing, given the one on record. */
  async or(onRecord: ExposedListing | undefined, waits: boolean): Promise<ExposedListing | undefined> {
    if (waits && this.#refreshing) await Promise.race([this.#refreshing, sleep(PATIENCE_MS, undefined, { ref: false })])
    if (this.#own?.digest === onRecord?.digest) this.#own = undefined
    return this.#own ?? onRecord
  }

  async needsTask(tool: string | undefined): Promise<boolean> {
    const [onRecord] = await this.#parts.catalogue.listings([this.#link.grant], this.#client, true)
    const listing = await this.or(onRecord, false)
    return listing?.lists.tools.items.some(({ id, needsTask }) => needsTask && id === tool) ?? false
  }

  /** To be called when the session has opened. A command is asked only now that it runs anyway. */
  checkRecord(): void {
    const { grant } = this.#link
    const { catalogue, onFault } = this.#parts
    const check = async (): Promise<void> => {
      const head = grant.upstream.isCommand ? await catalogue.head(grant, this.#client) : undefined
      if (this.#own || (head && isOld(head))) this.refresh()
    }
    check().catch(onFault)
  }

  refresh(): void {
    this.#isDue = true
    this.#refreshing ??= this.#listWhileDue()
      .catch((error: unknown) => void (this.#isClosed || this.#parts.onFault(error)))
      .finally(() => (this.#refreshing = undefined))
  }

  close(): void {
    this.#isClosed = true
  }

  async #listWhileDue(): Promise<void> {
    while (this.#isDue && !this.#isClosed) {
      this.#isDue = false
      await this.#list()
      if (this.#isDue) await sleep(BETWEEN_LISTINGS_MS, undefined, { ref: false })
    }
  }

  async #list(): Promise<void> {
    const { store, catalogue, onChange } = this.#parts
    const given = await readListing(this.#link.session)
    if ('failure' in given || given.failed.length > 0 || this.#isClosed) return
    const { grant } = this.#link
    const digest = digestOf(given)
    const isAsOnRecord = digest === (await catalogue.head(grant, this.#client))?.digest
    if (digest === this.#own?.digest || (isAsOnRecord && !this.#own)) return
    await noteDefinitions(store, grant.server, given.tools)
    this.#own = isAsOnRecord ? undefined : new ExposedListing(grant.server.name, await adaptListing(given, undefined))
    onChange()
    // Only another session can show whether it has changed for everyone.
    if (!isAsOnRecord) catalogue.refresh(grant, this.#client).catch(this.#parts.onFault)
  }
}
