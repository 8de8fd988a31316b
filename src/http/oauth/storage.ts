/** Where oidc-provider keeps its state. A grant is a key, and has the key's id. Codes and tokens are kept as hashes. */

import { type Adapter, type AdapterPayload, type Client, errors, type Interaction } from 'oidc-provider'
import { endConsent } from '../../admin/sign-in/consent.ts'
import { ACCESS_TOKENS } from '../../gateway/keys/access-tokens.ts'
import { DAY_MS, HOUR_MS } from '../../policy/periods.ts'
import { Problem } from '../../problem.ts'
import type { Collection } from '../../store/documents.ts'
import { hashSecret } from '../../store/ids.ts'
import type { Store } from '../../store/store.ts'
import { perMinute } from '../per-minute.ts'
import { LIMITS, tooMany } from './limits.ts'

type Payloads = Collection<AdapterPayload>

const COLLECTIONS: Record<string, Payloads> = {
  AccessToken: { name: ACCESS_TOKENS.name },
  RefreshToken: { name: 'oauth-refresh-tokens' },
  AuthorizationCode: { name: 'oauth-codes' },
  Grant: { name: 'oauth-grants' },
  Interaction: { name: 'oauth-requests', sealed: true },
  /** Client assertions that were used. */
  ReplayDetection: { name: 'oauth-assertions' },
}
const CLIENTS: Payloads = { name: 'oauth-clients', sealed: true }
const UNUSED_CLIENTS: Payloads = { name: 'oauth-unused-clients', sealed: true }
const UNUSED_CLIENT_MS = 30 * DAY_MS
/** The documents and key sets of allowed clients, by the hash of their URLs. */
const CLIENT_URLS: Collection<true> = { name: 'oauth-client-urls' }
const ANSWERED: Collection<true> = { name: 'oauth-answered' }
/** By grant and hour. */
const REFRESHES: Collection<number> = { name: 'oauth-refreshes' }

const nothing = async (): Promise<undefined> => undefined

/** Sessions get this, so that no browser is remembered and every grant takes a click. */
const KEEPS_NOTHING: Adapter = {
  upsert: nothing,
  find: nothing,
  findByUid: nothing,
  findByUserCode: nothing,
  consume: nothing,
  destroy: nothing,
  // A grant's tokens die with its key, and leave the store as they expire.
  revokeByGrantId: nothing,
}

function byHash(store: Store, collection: Payloads): Adapter {
  const documents = store.documents(collection)
  return {
    ...KEEPS_NOTHING,
    // The `jti` of a code or token is the secret itself.
    upsert: (id, { jti: _, ...payload }, seconds) =>
      documents.put(hashSecret(id), payload, { expiresAt: Date.now() + (seconds as number) * 1000 }),
    async find(id) {
      const payload = await documents.get(hashSecret(id))
      return payload && { ...payload, jti: id }
    },
    consume: (id) => store.change((changing) => spend(changing.store, collection, hashSecret(id))),
    destroy: (id) => documents.delete(hashSecret(id)),
  }
}

/** Of several requests that found a code or token unspent, on any nodes, one gets past this. */
async function spend(store: Store, collection: Payloads, hash: string): Promise<void> {
  const now = Date.now()
  const payload = await store.documents(collection).get(hash)
  if (!payload || payload.consumed) throw new errors.InvalidGrant('already used')
  const thisHour = `${payload.grantId}:${Math.floor(now / HOUR_MS)}`
  const uses = await store.documents(REFRESHES).update(thisHour, (n = 0) => n + 1, { expiresAt: now + HOUR_MS })
  if (uses > LIMITS.refreshesPerHour) throw tooMany('refreshes')
  await store.documents(collection).update(hash, () => ({ ...payload, consumed: Math.floor(now / 1000) }))
}

function clients(store: Store): Adapter {
  const countRegistration = perMinute(LIMITS.registrationsPerMinute, () => tooMany('registrations'))
  return {
    ...KEEPS_NOTHING,
    async upsert(id, metadata) {
      if (Buffer.byteLength(JSON.stringify(metadata)) > LIMITS.clientBytes) {
        throw new errors.InvalidClientMetadata(`the metadata may be ${LIMITS.clientBytes} bytes at most`)
      }
      countRegistration()
      await store.change(async (changing) => {
        const unused = changing.store.documents(UNUSED_CLIENTS)
        const [oldest] = (await unused.count()) >= LIMITS.unusedClients ? await unused.list({ limit: 1 }) : []
        if (oldest) await unused.delete(oldest.key)
        await unused.put(id, metadata, { expiresAt: Date.now() + UNUSED_CLIENT_MS })
      })
    },
    async find(id) {
      if (!/^\w{1,64}$/.test(id)) return undefined
      return (await store.documents(UNUSED_CLIENTS).get(id)) ?? store.documents(CLIENTS).get(id)
    },
  }
}

/** Starts with the time, so that the first in order is the oldest. */
export const newClientId = (): string =>
  `client_${Date.now().toString(16).padStart(12, '0')}${crypto.randomUUID().replaceAll('-', '')}`

/** A client that a person has allowed is kept for good. Belongs in the change that allows it. */
export async function keepClient(store: Store, { clientId, jwksUri }: Client): Promise<void> {
  const metadata = URL.canParse(clientId) ? undefined : await store.documents(UNUSED_CLIENTS).take(clientId)
  if (metadata) await store.documents(CLIENTS).put(clientId, metadata)
  for (const url of [clientId, jwksUri ?? ''].filter((text) => URL.canParse(text))) {
    await store.documents(CLIENT_URLS).put(hashSecret(url), true)
  }
}

export const isOfAllowedClient = async (store: Store, url: string): Promise<boolean> =>
  (await store.documents(CLIENT_URLS).get(hashSecret(url))) === true

/** Belongs in the change that allows a request, so that two clicks at once do not make two keys. */
export async function answerOnce(store: Store, { uid, exp }: Interaction): Promise<void> {
  const answered = store.documents(ANSWERED)
  if (await answered.get(hashSecret(uid))) throw new Problem('not_found', 'This request has been answered already.')
  await answered.put(hashSecret(uid), true, { expiresAt: exp * 1000 })
}

export function adapterFor(store: Store, model: string): Adapter {
  if (model === 'Client') return clients(store)
  const collection = COLLECTIONS[model]
  if (!collection) return KEEPS_NOTHING
  const adapter = byHash(store, collection)
  if (model !== 'Grant') return adapter
  return { ...adapter, destroy: (keyId) => endConsent(store, keyId).then(() => adapter.destroy(keyId)) }
}
