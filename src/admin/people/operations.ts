import { z } from 'zod'
import { NO_LIMITS } from '../../policy/spending.ts'
import { Problem } from '../../problem.ts'
import { newId } from '../../store/ids.ts'
import type { Person } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { change, given } from '../change.ts'
import { byRef, displayName, noInput, ref, referredBy } from '../fields.ts'
import { KEY_FIELDS, serverIdsOf } from '../keys/settings.ts'
import { operation } from '../operation.ts'
import { namedPolicy } from '../policies/operations.ts'
import { AUDITORS, mayMakeKeys } from '../roles.ts'
import { LIMIT_FIELDS, withLimits } from '../rules/limits.ts'
import type { Warned } from '../rules/unknown-tools.ts'
import { forgetCredentialsOf } from '../servers/accounts.ts'
import { checkVersion, versionOf } from '../version.ts'
import { type PersonView, personViews } from './view.ts'

/** The ledger names a person by their name alone, so it must not read as any other actor. */
const personName = displayName.refine(
  (name) => !/^(api|portal)$|:/i.test(name),
  'must have no colon, and be neither "api" nor "portal"',
)
const role = z.enum(['admin', 'approver', 'auditor', 'member'])

/** Not `toLowerCase`, which would turn the Kelvin sign in a stranger's address into a "k". */
const lowerAscii = (text: string): string => text.replace(/[A-Z]/g, (letter) => letter.toLowerCase())

const PERSON_FIELDS = z
  .object(LIMIT_FIELDS)
  .omit({ expires_at: true, breaker_micro_usd_per_minute: true })
  .extend({
    email: z
      .email({ pattern: z.regexes.html5Email, error: 'must be an email address' })
      .max(254)
      .transform(lowerAscii)
      .nullish()
      .describe('The address that signs them in through the provider'),
    policy_id: ref.nullish().describe("A policy's id or name"),
    server_ids: KEY_FIELDS.server_ids,
  }).shape

const EDIT = z.strictObject({ id: ref, name: personName.optional(), role: role.optional(), ...PERSON_FIELDS })

export async function personWithEmail(store: Store, address: string): Promise<Person | undefined> {
  return (await store.people.live()).find(({ email }) => email === lowerAscii(address))
}

async function savePerson(
  store: Store,
  current: Person,
  input: Omit<z.output<typeof EDIT>, 'id'>,
): Promise<PersonView> {
  const { name, role, email, policy_id: policy, server_ids: servers } = input
  const holder = email ? await personWithEmail(store, email) : undefined
  if (holder && holder.id !== current.id)
    throw new Problem('conflict', `Invalid email: ${holder.name} has that address.`)
  const policy_id = policy && (await referredBy('policy_id', () => namedPolicy(store, policy))).id
  const server_ids = servers && (await serverIdsOf(store, servers))
  const { limits } = withLimits({ limits: current.limits, expires_at: null }, input)
  const person = { ...current, ...given({ name, role, email, policy_id, server_ids }), limits }
  await store.people.save(person)
  return viewOf(store, person)
}

const viewOf = async (store: Store, person: Person): Promise<PersonView> =>
  (await personViews(store, [person]))[0] as PersonView

export const addPerson = operation({
  summary: 'Add a person, with a role and the bounds of all their keys',
  input: z.strictObject({ name: personName, role, ...PERSON_FIELDS }),
  run: (admin, input): Promise<PersonView> =>
    change(admin, async ({ store, record }) => {
      const unbounded = { email: null, policy_id: null, server_ids: null, limits: NO_LIMITS }
      const made = { id: newId('per'), created_at: new Date().toISOString(), ended_at: null }
      const view = await savePerson(store, { ...made, ...unbounded, name: input.name, role: input.role }, input)
      await record({ action: 'person.add', subject: view.id, details: input })
      return view
    }),
})

export const listPeople = operation({
  summary: 'List the people',
  roles: AUDITORS,
  input: noInput,
  run: async ({ store }): Promise<{ data: PersonView[] }> => ({
    data: await personViews(store, await store.people.live()),
  }),
})

export const showPerson = operation({
  summary: 'Show a person',
  roles: AUDITORS,
  input: byRef,
  run: async ({ store }, { id }): Promise<PersonView> => viewOf(store, await store.people.resolveLive(id)),
})

/** Someone who can no longer make keys may seem to be shut out, and is not. */
async function warnOfKeptKeys(store: Store, { id, name, role }: PersonView): Promise<string[]> {
  const kept = (await store.keys.ownedBy(id)).filter(({ parent_id }) => parent_id === null).length
  const bounds = role === 'auditor' ? '' : ', and no policy, budget or servers of theirs bound them now'
  return kept > 0 ? [`${name} can no longer make keys, but those that they have (${kept}) still work${bounds}.`] : []
}

export const editPerson = operation({
  summary: "Change a person's name, role, address or bounds. Losing an address ends their sign-ins and tokens",
  input: EDIT,
  run: (admin, { id, ...input }): Promise<Warned<PersonView>> =>
    change(admin, async ({ store, record }) => {
      const current = await store.people.resolveLive(id)
      checkVersion(admin, versionOf(current))
      const view = await savePerson(store, current, input)
      // Whoever held the old address may have signed in with it.
      if (current.email !== null && view.email !== current.email) await store.adminTokens.revokeAllOf(current.id)
      await record({ action: 'person.edit', subject: current.id, details: input })
      const isShutOut = mayMakeKeys(current) && !view.may_make_keys
      return { ...view, warnings: isShutOut ? await warnOfKeptKeys(store, view) : [] }
    }),
})

export const removePerson = operation({
  summary: 'Remove a person, which ends their keys, sign-ins and credentials',
  input: byRef,
  run: (admin, { id }): Promise<{ id: string; name: string; removed: true; keys_revoked: number }> =>
    change(admin, async ({ store, record }) => {
      const person = await store.people.resolveLive(id)
      checkVersion(admin, versionOf(person))
      const keys = (await store.keys.ownedBy(person.id)).filter(({ parent_id }) => parent_id === null)
      for (const key of keys) {
        await store.keys.end(key)
        await record({ action: 'key.revoke', subject: key.id, key_id: key.id })
      }
      await store.adminTokens.revokeAllOf(person.id)
      await forgetCredentialsOf(store, person.id)
      await store.people.end(person)
      await record({ action: 'person.remove', subject: person.id })
      return { id: person.id, name: person.name, removed: true, keys_revoked: keys.length }
    }),
})
