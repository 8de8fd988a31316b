import { z } from 'zod'
import { loadAgent } from '../../gateway/keys/agent.ts'
import { resetFlow } from '../../policy/flow.ts'
import { statusOf } from '../../policy/liveness.ts'
import type { Rules } from '../../policy/rules.ts'
import { resetBreaker } from '../../policy/spending.ts'
import { notFound, Problem } from '../../problem.ts'
import type { Key } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { type Change, change } from '../change.ts'
import { byRef, displayName, ref, referredBy } from '../fields.ts'
import { type Admin, operation } from '../operation.ts'
import { EVERYONE, KEY_OWNERS } from '../roles.ts'
import { checkArgumentRules, namesRules, RULE_EDIT_FIELDS, RULE_FIELDS, type RuleInput } from '../rules/fields.ts'
import { warnOfReplacedBudget } from '../rules/limits.ts'
import { reviewRules, type Warned } from '../rules/unknown-tools.ts'
import { checkVersion } from '../version.ts'
import { mintKey } from './mint.ts'
import { checkMayMakeKey, countNewSecret, ownerIdFor, visibleKey } from './owners.ts'
import { KEY_FIELDS, ownPolicyOf, saveKey } from './settings.ts'
import { type KeyView, keyVersion, keyView } from './view.ts'

export { listKeys } from './list.ts'

export type NewKeyView = KeyView & { key: string }

const about = ({ id, owner_id }: Key): Omit<Change, 'action'> => ({
  subject: id,
  key_id: id,
  person_id: owner_id,
})

async function activeMandateId(store: Store, idOrName: string): Promise<string> {
  const mandate = await referredBy('mandate_id', () => store.mandates.resolve(idOrName))
  const status = statusOf([mandate])
  if (status !== 'active') throw new Problem('conflict', `The mandate "${mandate.name}" is ${status}.`)
  return mandate.id
}

/** The key that a change is about, as the caller last saw it. */
async function keyToChange(admin: Admin, id: string): Promise<Key> {
  const key = await visibleKey(admin, id)
  checkVersion(admin, keyVersion(key, await ownPolicyOf(admin.store, key)))
  return key
}

async function unrevokedKeyToChange(admin: Admin, id: string): Promise<Key> {
  const key = await keyToChange(admin, id)
  if (key.ended_at !== null) throw notFound('key', id)
  return key
}

/** Holds the key's own rules against the tools of the servers that it may use. */
async function reviewOwnRules(store: Store, key: Key, input: RuleInput, before?: Rules): Promise<string[]> {
  if (!namesRules(input)) return []
  const { policy, mayUse } = await loadAgent(store, key)
  const { allow_unknown_tools } = input
  return policy?.key_id ? reviewRules(store, policy.rules, { before, allow_unknown_tools, mayUse }) : []
}

export const createKey = operation({
  summary: 'Create an API key. This answer is the only place where it is shown',
  roles: KEY_OWNERS,
  input: z.strictObject({
    name: displayName,
    mandate_id: ref.nullish().describe("A mandate's id or name"),
    owner: ref.nullish().describe("A person's id or name. Their bounds apply too"),
    ...KEY_FIELDS,
    ...RULE_FIELDS,
  }),
  async run(admin, input): Promise<Warned<NewKeyView>> {
    await checkArgumentRules(input)
    const { key: blank, secret } = mintKey(input.name)
    return change(admin, async (changing) => {
      const { store, record } = changing
      await checkMayMakeKey(changing, input.mandate_id)
      await countNewSecret(changing)
      const mandate_id = input.mandate_id ? await activeMandateId(store, input.mandate_id) : null
      const owner_id = await ownerIdFor(changing, input.owner)
      const key = await saveKey(store, { ...blank, mandate_id, ...(owner_id && { owner_id }) }, input)
      const warnings = await reviewOwnRules(store, key, input)
      await record({ action: 'key.create', ...about(key), details: input })
      return { ...(await keyView(store, key)), key: secret, warnings }
    })
  },
})

export const showKey = operation({
  summary: 'Show a key',
  roles: EVERYONE,
  input: byRef,
  run: async (admin, { id }): Promise<KeyView> => keyView(admin.store, await visibleKey(admin, id)),
})

export const editKey = operation({
  summary: "Change a key's name, limits or rules",
  input: z.strictObject({ id: ref, name: displayName.optional(), ...KEY_FIELDS, ...RULE_EDIT_FIELDS }),
  async run(admin, { id, ...input }): Promise<Warned<KeyView>> {
    await checkArgumentRules(input)
    return change(admin, async (changing) => {
      const { store, record } = changing
      const current = await unrevokedKeyToChange(changing, id)
      // They would pass for the Agentfile's, which its time-out may lift.
      if (current.run && namesRules(input)) {
        throw new Problem('conflict', "The rules of a run's key are its Agentfile's; edit the run's mandate instead.")
      }
      const before = (await ownPolicyOf(store, current))?.rules
      const key = await saveKey(store, current, input)
      const warnings = await reviewOwnRules(store, key, input, before)
      await record({ action: 'key.edit', ...about(key), details: input })
      warnings.push(...warnOfReplacedBudget(current.limits, key.limits, input))
      return { ...(await keyView(store, key)), warnings }
    })
  },
})

export const resetKey = operation({
  summary: "Close a key's circuit breaker, and forget what a root key has seen under the flow rule",
  input: byRef,
  async run(admin, { id }): Promise<KeyView> {
    const key = await change(admin, async (changing) => {
      const { store, record } = changing
      const key = await unrevokedKeyToChange(changing, id)
      await store.meters.update(key.id, (meter) => {
        resetBreaker(meter)
        resetFlow(meter)
      })
      await record({ action: 'key.reset', ...about(key) })
      return key
    })
    return keyView(admin.store, key)
  },
})

export const rotateKey = operation({
  summary: 'Give a key a new secret, shown only here. Its id, rules, children and spend stay',
  roles: KEY_OWNERS,
  input: byRef,
  run: (admin, { id }): Promise<NewKeyView> =>
    change(admin, async (changing) => {
      const { store, record } = changing
      const current = await unrevokedKeyToChange(changing, id)
      const holder = current.run ? 'a run' : current.client_id && 'a client that signed in'
      if (holder)
        throw new Problem('conflict', `The key "${current.name}" is of ${holder}, so it has no secret to replace.`)
      await countNewSecret(changing)
      const { key: fresh, secret } = mintKey(current.name)
      const key = { ...current, hash: fresh.hash }
      await store.keys.save(key)
      await record({ action: 'key.rotate', ...about(key) })
      return { ...(await keyView(store, key)), key: secret }
    }),
})

export const revokeKey = operation({
  summary: 'Revoke a key, and with it every key delegated from it',
  roles: KEY_OWNERS,
  input: byRef,
  run: (admin, { id }): Promise<KeyView> =>
    change(admin, async (changing) => {
      const { store, record } = changing
      const key = await keyToChange(changing, id)
      if (key.ended_at === null) await record({ action: 'key.revoke', ...about(key) })
      return keyView(store, await store.keys.end(key))
    }),
})
