/** Applies to a restored store what happened since its backup and must not be undone. It all belongs in one change. */
import { keepStricter } from '../../policy/spending.ts'
import { canonicalText } from '../../wire/canonical.ts'
import type { Entity, Key, Server, Target } from '../registry/entities.ts'
import type { Registry } from '../registry/registry.ts'
import type { Store } from '../store.ts'
import { signerOwner } from '../vault/signing-key.ts'
import type { Outgoing } from './outgoing.ts'
import { type Merge, stricterKey, stricterMandate, stricterPolicy, stricterServer, stricterTarget } from './stricter.ts'

export interface Kept {
  /** The names of the keys, mandates and people that were ended since the backup. */
  still_revoked: string[]
  /** The names of the servers that were disabled or removed since. */
  still_disabled: string[]
  /** What else differs from the backup, such as `key "coder" (limits)`. */
  still_tighter: string[]
}

/** With `loosen`, servers, rules and limits go back to how they were. What was revoked or spent never does. */
export async function carryOver(store: Store, outgoing: Outgoing, loosen: boolean): Promise<Kept> {
  const kept: Kept = { still_revoked: [], still_disabled: [], still_tighter: [] }
  await keepRegistry(store, outgoing, loosen, kept)
  for (const [id, meter] of outgoing.meters) await store.meters.update(id, (own) => keepStricter(own, meter))
  await keepSettings(store, outgoing, loosen)
  const isCurrent = await currentByServer(store, outgoing, loosen)
  if (!loosen) await keepSecretsAndPins(store, outgoing, isCurrent)
  await keepDocuments(store, outgoing, isCurrent)

  // The backup's signing key was retired since. The later ones stay trusted, and a new one signs.
  const known = new Set(await store.signers.publicKeys())
  const later = outgoing.signers.filter(({ signer }) => !known.has(signer))
  for (const entry of later) await store.signers.add(entry)
  if (later.length > 0) await store.signers.rotate()
  return kept
}

const staysEnded = <T extends Entity>(then: T, now: T): T => ({ ...then, ended_at: now.ended_at ?? then.ended_at })

async function keepRegistry(store: Store, outgoing: Outgoing, loosen: boolean, kept: Kept): Promise<void> {
  async function merge<T extends Entity>(
    noun: string,
    registry: Registry<T>,
    current: T[],
    stricter: Merge<T>,
  ): Promise<T[]> {
    const byId = new Map(current.map((entity) => [entity.id, entity]))
    const merged: T[] = []
    for (const then of await registry.all()) {
      const now = byId.get(then.id)
      const entity = now && then.ended_at === null ? stricter(then, now) : then
      const differs = (name: string): boolean =>
        canonicalText(entity[name as 'id']) !== canonicalText(then[name as 'id'])
      const changed = Object.keys(entity).filter(differs)
      merged.push(entity)
      if (changed.length === 0) continue
      await registry.save(entity)
      const others = changed.filter((name) => name !== 'enabled').map((name) => (name === 'hash' ? 'rotated' : name))
      if (changed.includes('enabled')) kept.still_disabled.push(entity.name)
      if (changed.includes('ended_at')) kept.still_revoked.push(entity.name)
      else if (others.length > 0) kept.still_tighter.push(`${noun} "${entity.name}" (${others.join(', ')})`)
    }
    return merged
  }

  const serverIds = new Set((await store.servers.all()).map(({ id }) => id))
  const onKnownServers = <T extends Pick<Key, 'server_ids'>>(holder: T): T => ({
    ...holder,
    server_ids: holder.server_ids?.filter((id) => serverIds.has(id)) ?? null,
  })
  if (!loosen)
    await freeTakenNames(
      store,
      outgoing.servers.filter(({ id }) => serverIds.has(id)),
    )
  if (!loosen) await merge('server', store.servers, outgoing.servers, stricterServer)
  if (!loosen) await merge('policy', store.policies, outgoing.policies, stricterPolicy)
  await merge('mandate', store.mandates, outgoing.mandates, loosen ? staysEnded : stricterMandate)
  const keys = await merge(
    'key',
    store.keys,
    [...(await clearedAway(store, outgoing)), ...outgoing.keys],
    (then, now) => (loosen ? { ...staysEnded(then, now), hash: now.hash } : onKnownServers(stricterKey(then, now))),
  )
  // For a person no limit can mean no right to make keys, so the two states cannot be ranked.
  await merge('person', store.people, outgoing.people, (then, now) => onKnownServers({ ...now, name: then.name }))
  await adopt(
    store.people,
    outgoing.people.map(onKnownServers),
    keys.map(({ owner_id }) => owner_id),
  )
  await adopt(
    store.mandates,
    outgoing.mandates,
    keys.map(({ mandate_id }) => mandate_id),
  )
  await adopt(
    store.policies,
    outgoing.policies,
    [...keys, ...(await store.people.all())].map(({ policy_id }) => policy_id),
  )
}

const withDistinctName = <T extends Entity>(entity: T): T => ({
  ...entity,
  name: `${entity.name.slice(0, 23)}-${entity.id.slice(-8)}`,
})

/** A server may have been renamed to what another was called at the backup. */
async function freeTakenNames({ servers }: Store, current: Server[]): Promise<void> {
  for (const { id, name, ended_at, run_id } of current) {
    const holder = ended_at === null && run_id === null ? await servers.findLive(name) : undefined
    if (holder && holder.id !== id) await servers.save(withDistinctName(holder))
  }
}

/** The backup's keys that have since ended, and then left the registry. */
async function clearedAway(store: Store, { keys, keyIds }: Outgoing): Promise<Key[]> {
  const present = new Set(keys.map(({ id }) => id))
  const gone = (await store.keys.live()).filter(({ id }) => keyIds.has(id) && !present.has(id))
  return gone.map((key) => ({ ...key, ended_at: new Date().toISOString() }))
}

/** Copies in what was made since the backup and now restricts something that is in it. */
async function adopt<T extends Entity>(
  registry: Registry<T>,
  current: T[],
  ids: (string | null | undefined)[],
): Promise<void> {
  const wanted = new Set(ids)
  for (const entity of current) {
    if (!wanted.has(entity.id) || (await registry.byId(entity.id))) continue
    const isTaken = entity.ended_at === null && (await registry.findLive(entity.name))
    await registry.save(isTaken ? withDistinctName(entity) : entity)
  }
}

async function keepSettings({ db }: Store, { settings }: Outgoing, loosen: boolean): Promise<void> {
  const rows = settings.filter(({ name, value }) =>
    name === 'paused' ? value !== 'null' : name === 'restored_at' || !loosen,
  )
  await db.insertRows('settings', rows, 'ON CONFLICT (name) DO UPDATE SET value = excluded.value')
}

type IsCurrent = (name: string) => boolean

/** Whether the outgoing store has the say on a secret, pin or document, whose name may start with its server's id. */
async function currentByServer(store: Store, outgoing: Outgoing, loosen: boolean): Promise<IsCurrent> {
  const restored = new Set((await store.servers.live()).map(({ id }) => id))
  const inBoth = new Set(
    outgoing.servers.filter(({ id, ended_at }) => !loosen && !ended_at && restored.has(id)).map(({ id }) => id),
  )
  return (name) => {
    const serverId = /^mcp_[0-9a-f]{16}\b/.exec(name)?.[0]
    return serverId === undefined ? !name.startsWith(signerOwner('')) : inBoth.has(serverId)
  }
}

async function keepSecretsAndPins(
  { db, vault }: Store,
  { secrets, toolPins }: Outgoing,
  isCurrent: IsCurrent,
): Promise<void> {
  const pinned = await db.query.selectFrom('tool_pins').select('server_id').distinct().execute()
  for (const { server_id } of pinned) {
    if (isCurrent(server_id)) await db.query.deleteFrom('tool_pins').where('server_id', '=', server_id).execute()
  }
  await db.insertRows(
    'tool_pins',
    toolPins.filter(({ server_id }) => isCurrent(server_id)),
  )

  if (!secrets) return
  // A target that is missing now was lost with a master key, not taken away.
  for (const owner of await vault.owners())
    if (isCurrent(owner) && !secrets.has(owner) && !isTarget(owner)) await vault.delete(owner)
  for (const [owner, now] of secrets) {
    if (!isCurrent(owner)) continue
    const then = isTarget(owner) ? await vault.get<Target>(owner) : undefined
    await vault.set(owner, then ? stricterTarget(then, now as Target) : now)
  }
}

const isTarget = (owner: string): boolean => owner.endsWith(':target')

/** Documents hold tokens, standing approvals and the like, which may have been withdrawn since. */
async function keepDocuments(store: Store, { documents }: Outgoing, isCurrent: IsCurrent): Promise<void> {
  const isKept = ({ collection, key }: { collection: string; key: string }): boolean =>
    !collection.startsWith('server:') || isCurrent(key)
  for (const row of await store.db.query.selectFrom('documents').select(['collection', 'key']).execute()) {
    if (isKept(row)) await store.documents({ name: row.collection }).delete(row.key)
  }
  for (const { collection, key, json, sealed, value, expires_at } of documents.filter(isKept)) {
    const stored = store.documents({ name: collection, sealed: sealed !== null })
    await stored.put(key, sealed ? value : JSON.parse(json as string), { expiresAt: expires_at })
  }
}
