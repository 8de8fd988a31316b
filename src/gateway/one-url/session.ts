import type { RpcRequest } from '../../wire/rpc.ts'
import type { Grant } from '../access.ts'
import type { ClientProfile } from './profile.ts'
import { type LinkedClient, ServerLink } from './server-link.ts'
import type { SessionListingParts } from './session-listing.ts'
import type { Stream } from './stream.ts'

/** One client of the one URL, or all of a key's callers that have no session and declare the same capabilities. */
export class Session implements LinkedClient {
  readonly id: string | undefined
  readonly scope: string
  readonly keyId: string
  readonly profile: ClientProfile
  /** By server. Each is made by the first request for that server. */
  readonly links: Map<string, ServerLink> = new Map()
  readonly streams: Set<Stream> = new Set()
  /** The URIs that it has subscribed to, as the one URL names them. */
  readonly subscriptions: Set<string> = new Set()
  logLevel: string | undefined
  /** Set while the subscriptions that it had before a restart, or on another node, have yet to be made here. */
  needsResubscribing = false
  /** Moves whenever a server's listing changes within this session. */
  listingChanges = 0
  /** When the store last said that it exists. Another node may end it. */
  confirmedAt: number = Date.now()
  usedAt: number = Date.now()
  readonly #parts: SessionListingParts
  #requests = 0
  #isClosed = false

  constructor(
    identity: Pick<Session, 'id' | 'scope' | 'keyId' | 'profile'>,
    parts: Omit<SessionListingParts, 'onChange'>,
  ) {
    this.id = identity.id
    this.scope = identity.scope
    this.keyId = identity.keyId
    this.profile = identity.profile
    this.#parts = { ...parts, onChange: () => this.listingChanges++ }
  }

  get isIdle(): boolean {
    return this.#requests + this.streams.size === 0 && [...this.links.values()].every(({ isIdle }) => isIdle)
  }

  /** The way to a server. When its address or credential has changed, what lay behind the old link is left behind. */
  readonly via = (grant: Grant): ServerLink => {
    let link = this.links.get(grant.server.id)
    if (link?.session.upstream !== grant.upstream) {
      if (link) void this.unlink(link)
      link = new ServerLink(grant, this, this.#parts)
      this.links.set(grant.server.id, link)
    }
    link.grant = grant
    return link
  }

  /** Serves one request. What it opens after the session has ended is closed when it is done. */
  async serve<T>(work: () => T | Promise<T>): Promise<T> {
    this.#requests++
    try {
      return await work()
    } finally {
      this.#requests--
      if (this.#isClosed) void this.close()
    }
  }

  send(event: RpcRequest): boolean {
    const streams = [...this.streams].reverse()
    // A message goes on one of a session's streams only. Callers without a session each have their own.
    if (this.id !== undefined) return streams.some((stream) => stream.send(event))
    return streams.filter((stream) => stream.send(event)).length > 0
  }

  unlink(link: ServerLink): Promise<void> {
    this.links.delete(link.grant.server.id)
    this.needsResubscribing = true
    return link.close().catch(this.#parts.onFault)
  }

  async close(): Promise<void> {
    this.#isClosed = true
    for (const stream of this.streams) stream.end()
    this.streams.clear()
    await Promise.all([...this.links.values()].map((link) => this.unlink(link)))
  }
}
