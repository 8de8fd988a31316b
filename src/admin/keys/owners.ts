/** Whose keys a caller may see and make. */
import { loadAgents } from '../../gateway/keys/agent.ts'
import { periodEnd } from '../../policy/periods.ts'
import { notFound, Problem } from '../../problem.ts'
import type { Collection } from '../../store/documents.ts'
import type { Key } from '../../store/registry/entities.ts'
import { referredBy } from '../fields.ts'
import type { Admin } from '../operation.ts'
import { mayMakeKeys, ownerScope } from '../roles.ts'

const MAX_KEYS_A_PERSON = 100
/** Revoked keys and records are kept for good, so making and revoking in a loop would otherwise fill the disk. */
const MAX_SECRETS_A_DAY = 500

/** By person and UTC day. */
const SECRETS_MADE: Collection<number> = { name: 'secrets-made' }

/** Counts a key that a member makes or rotates. It belongs inside the change. */
export async function countNewSecret(admin: Admin): Promise<void> {
  const self = ownerScope(admin)
  if (self === undefined) return
  const expiresAt = periodEnd('day', Date.now())
  const made = await admin.store
    .documents(SECRETS_MADE)
    .update(`${self}:${expiresAt}`, (count = 0) => count + 1, { expiresAt })
  if (made > MAX_SECRETS_A_DAY) {
    throw new Problem('forbidden', `A person may make or rotate ${MAX_SECRETS_A_DAY} keys a day. Try again tomorrow.`)
  }
}

/** To a member, another's key does not exist. */
export async function visibleKey(admin: Admin, ref: string): Promise<Key> {
  const ownerId = ownerScope(admin)
  if (ownerId === undefined) return admin.store.keys.resolve(ref)
  const own = (await admin.store.keys.ownedBy(ownerId)).filter(({ name, parent_id }) => name === ref && !parent_id)
  const key = own[0] ?? (await admin.store.keys.byId(ref))
  if (key?.owner_id !== ownerId) throw notFound('key', ref)
  return key
}

/** The id of the person that an `owner` field names. A member can name only themselves. */
export async function ownerIdFor(admin: Admin, owner: string | null | undefined): Promise<string | undefined> {
  const self = ownerScope(admin)
  if (self === undefined) {
    return owner ? (await referredBy('owner', () => admin.store.people.resolveLive(owner))).id : undefined
  }
  if (owner && owner !== self && owner !== admin.person?.name) {
    throw new Problem('forbidden', "You cannot make or see another person's keys.")
  }
  return self
}

/** A member makes keys only within bounds that an admin has given them. */
export async function checkMayMakeKey(admin: Admin, mandate: string | null | undefined): Promise<void> {
  const self = ownerScope(admin)
  if (self === undefined) return
  const { store } = admin
  const person = await store.people.resolveLive(self)
  if (mandate) throw new Problem('forbidden', 'Only an admin can put a key under a mandate.')
  if (!mayMakeKeys(person)) {
    throw new Problem(
      'forbidden',
      `${person.name} has no policy, budget or servers yet, and so cannot make keys. Ask an admin.`,
    )
  }
  const roots = (await store.keys.ownedBy(self)).filter(({ parent_id }) => !parent_id)
  const live = (await loadAgents(store, roots)).filter((agent) => !agent.refusal(Date.now()))
  if (live.length >= MAX_KEYS_A_PERSON) {
    throw new Problem('forbidden', `A person may have ${MAX_KEYS_A_PERSON} keys that work. Revoke one first.`)
  }
}
