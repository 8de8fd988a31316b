import { z } from 'zod'
import { NO_RULES } from '../../policy/rules.ts'
import { Problem } from '../../problem.ts'
import type { Key } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { given } from '../change.ts'
import { ref, referredBy } from '../fields.ts'
import { namedPolicy, newPolicy } from '../policies/operations.ts'
import { RULE_FIELDS, type RuleInput, restrictsNothing, withRules } from '../rules/fields.ts'
import { LIMIT_FIELDS, withLimits } from '../rules/limits.ts'
import { registeredServer } from '../servers/registered.ts'
import { MAX_SERVERS } from '../servers/settings.ts'

export const KEY_FIELDS = {
  ...LIMIT_FIELDS,
  server_ids: z.array(ref).max(MAX_SERVERS).nullish().describe('Ids or names. Null permits every server'),
  policy_id: ref.nullish().describe("A policy's id or name. It excludes rules of the key's own"),
}

type KeyInput = z.output<z.ZodObject<typeof KEY_FIELDS>> & RuleInput & { name?: string }

/** Saves the key's own rules as a policy, if it has any, and returns the id of the policy that it now has. */
function settlePolicy(store: Store, key: Key, input: KeyInput): string | null {
  const current = key.policy_id === null ? undefined : store.policies.byId(key.policy_id)
  const own = current?.key_id === key.id ? current : undefined
  const { policy_id: named = own ? null : key.policy_id } = input
  if (named !== null) {
    const editsNamedPolicy = input.policy_id === undefined && Object.keys(given(input)).some((n) => n in RULE_FIELDS)
    if (editsNamedPolicy || !restrictsNothing(withRules(NO_RULES, input))) {
      throw new Problem('invalid_input', 'A key has a policy (policy_id, --policy) or rules of its own, not both.')
    }
    if (own) store.policies.end(own)
    return referredBy('policy_id', () => namedPolicy(store, named)).id
  }
  const rules = withRules(own?.rules ?? NO_RULES, input)
  if (!own && restrictsNothing(rules)) return null
  const policy = own ? { ...own, name: key.name, rules } : newPolicy(key.name, rules, key.id)
  store.policies.save(policy)
  return policy.id
}

/** Saves a key with these settings over its current ones, inside a transaction. */
export function saveKey(store: Store, current: Key, input: KeyInput): Key {
  const key = { ...current, name: input.name ?? current.name, ...withLimits(current, input) }
  if (input.server_ids !== undefined) {
    const idOf = (server: string): string => referredBy('server_ids', () => registeredServer(store, server)).id
    key.server_ids = input.server_ids && [...new Set(input.server_ids.map(idOf))]
  }
  key.policy_id = settlePolicy(store, key, input)
  store.keys.save(key)
  return key
}
