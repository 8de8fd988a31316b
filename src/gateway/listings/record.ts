/** The latest listing of each server, for each credential and set of client capabilities. */
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import type { Collection } from '../../store/documents.ts'
import type { Server } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import type { ServerListing } from '../../upstream/client/read-listing.ts'
import { pinnedDefinition } from './definition.ts'
import { adaptListing, digestOf, type Listing } from './listing.ts'
import { comparePins } from './pins.ts'

/** Small enough to read at every listing, to see whether the listing in memory is still the latest. */
export interface ListingHead {
  digest: string
  fetchedAt: number
}

const HEADS: Collection<ListingHead> = { name: 'server:listing-heads' }
const LISTINGS: Collection<Listing> = { name: 'server:listings', sealed: true }

/** Clients choose their capabilities freely, so only the latest few sets are kept. */
const MAX_SETS = 16
export const NO_CAPABILITIES = '{}'

/** Whose listing it is. `credential` is empty for one that all keys share. */
export interface Audience {
  server: Server
  credential: string
  /** In canonical form. */
  capabilities: string
  /** Whether the client speaks 2026-07-28. */
  isModern?: boolean
}

const credentialPrefix = ({ server, credential }: Omit<Audience, 'capabilities'>): string =>
  `${server.id}:${credential}:`

export const listingKey = (audience: Audience): string =>
  credentialPrefix(audience) +
  nodeCrypto.sha256(audience.capabilities + (audience.isModern ? 'modern' : '')).slice(0, 32)

export const listingHeads = (store: Store, keys: string[]): Promise<Map<string, ListingHead>> =>
  store.documents(HEADS).getMany(keys)

export const listingOnRecord = (store: Store, key: string): Promise<Listing | undefined> =>
  store.documents(LISTINGS).get(key)

/**
 * A change that the operator finds has very likely happened for every kind of client, so their listings are fetched anew.
 * One found `inBackground` outdates no other, or the listings of a server that keeps changing would do so in turn.
 */
export async function recordListing(
  store: Store,
  audience: Audience,
  given: ServerListing,
  { inBackground = false } = {},
): Promise<Listing> {
  const key = listingKey(audience)
  await comparePins(store, audience.server, given.tools.map(pinnedDefinition))
  const earlier = await listingOnRecord(store, key)
  const listing = earlier?.digest === digestOf(given) ? earlier : await adaptListing(given, earlier)
  await store.change(async ({ store }) => {
    if (!(await store.servers.findLive(audience.server.id))) return
    const [heads, listings] = [store.documents(HEADS), store.documents(LISTINGS)]
    if ((await heads.get(key))?.digest !== listing.digest) await listings.put(key, listing)
    await heads.put(key, { digest: listing.digest, fetchedAt: Date.now() })
    const outdatesOthers = !inBackground && earlier !== listing
    const plain = listingKey({ ...audience, capabilities: NO_CAPABILITIES, isModern: false })
    const others = (await heads.list({ prefix: credentialPrefix(audience) })).filter((head) => head.key !== key)
    for (const [age, other] of others.sort((a, b) => b.value.fetchedAt - a.value.fetchedAt).entries()) {
      if (age >= MAX_SETS && other.key !== plain) await forget(store, other.key)
      else if (outdatesOthers) await heads.put(other.key, { ...other.value, fetchedAt: 0 })
    }
  })
  return listing
}

async function forget(store: Store, prefix: string): Promise<void> {
  await store.documents(HEADS).deleteAll(prefix)
  await store.documents(LISTINGS).deleteAll(prefix)
}

/** For when a server's address or credential changes. Without a credential, those of every credential go. */
export const forgetListings = (store: Store, server: Server, credential?: string): Promise<void> =>
  forget(store, credential === undefined ? `${server.id}:` : credentialPrefix({ server, credential }))
