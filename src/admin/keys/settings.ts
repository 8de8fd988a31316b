import { isDeepStrictEqual } from 'node:util'
import { z } from 'zod'
import { loadAgent } from '../../gateway/keys/agent.ts'
import { NO_RULES, type Rules } from '../../policy/rules.ts'
import { Problem } from '../../problem.ts'
import type { Key, Policy } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { ref, referredBy } from '../fields.ts'
import { namedPolicy, newPolicy } from '../policies/operations.ts'
import { FLOW_FIELD, guardsIn, namesRules, type RuleInput, restrictsNothing, withRules } from '../rules/fields.ts'
import { LIMIT_FIELDS, withLimits } from '../rules/limits.ts'
import { registeredServer } from '../servers/registered.ts'
import { MAX_SERVERS } from '../servers/settings.ts'

export const KEY_FIELDS = {
  ...LIMIT_FIELDS,
  ...FLOW_FIELD,
  server_ids: z.array(ref).max(MAX_SERVERS).nullish().describe('Ids or names. Null permits every server'),
  policy_id: ref.nullish().describe("A policy's id or name. It excludes rules of the key's own"),
}

type KeyInput = z.output<z.ZodObject<typeof KEY_FIELDS>> & RuleInput & { name?: string }

export async function ownPolicyOf(store: Store, key: Key): Promise<Policy | undefined> {
  const policy = key.policy_id === null ? undefined : await store.policies.byId(key.policy_id)
  return policy?.key_id === key.id ? policy : undefined
}

/** A policy takes the place of the key's own rules, so it must have their guards, or the edit must remove them. */
function refuseLostGuards(key: Key, own: Rules, policy: Policy): void {
  const lost = guardsIn(own).filter((name) => {
    const kept = [policy.rules[name]].flat()
    if (name === 'paths_under') return !isDeepStrictEqual(own[name], policy.rules[name])
    return ![own[name]].flat().every((guard) => kept.some((other) => isDeepStrictEqual(guard, other)))
  })
  if (lost.length === 0) return
  const cause = `The policy "${policy.name}" would replace guards of the key "${key.name}" that it lacks (${lost.join(', ')})`
  throw new Problem('conflict', `${cause}. Add them to the policy, or take them away in this edit (--unset, or null).`)
}

/** Saves the key's own rules as a policy, if it has any, and returns the id of the policy that it now has. */
async function settlePolicy(store: Store, key: Key, input: KeyInput): Promise<string | null> {
  const own = await ownPolicyOf(store, key)
  const { policy_id: named = own ? null : key.policy_id } = input
  if (named !== null) {
    if ((input.policy_id === undefined && namesRules(input)) || !restrictsNothing(withRules(NO_RULES, input))) {
      throw new Problem('invalid_input', 'A key has a policy (policy_id, --policy) or rules of its own, not both.')
    }
    const policy = await referredBy('policy_id', () => namedPolicy(store, named))
    if (own) refuseLostGuards(key, withRules(own.rules, input), policy)
    if (own) await store.policies.end(own)
    return policy.id
  }
  const rules = withRules(own?.rules ?? NO_RULES, input)
  if (!own && restrictsNothing(rules)) return null
  const policy = own ? { ...own, name: key.name, rules } : newPolicy(key.name, rules, key.id)
  await store.policies.save(policy)
  return policy.id
}

export async function serverIdsOf(store: Store, refs: string[]): Promise<string[]> {
  const ids = new Set<string>()
  for (const server of refs) ids.add((await referredBy('server_ids', () => registeredServer(store, server))).id)
  return [...ids]
}

/** A key that has ended for good, with its mandate or owner, gives up its name. */
async function freeName(store: Store, { id, name, parent_id, run }: Key): Promise<void> {
  const other = parent_id || run ? undefined : await store.keys.findLive(name)
  if (other && other.id !== id && (await loadAgent(store, other)).ending?.status === 'revoked')
    await store.keys.end(other)
}

/** Saves a key with these settings over its current ones, inside a change. */
export async function saveKey(store: Store, current: Key, input: KeyInput): Promise<Key> {
  const key = { ...current, name: input.name ?? current.name, ...withLimits(current, input) }
  if (input.server_ids !== undefined) key.server_ids = input.server_ids && (await serverIdsOf(store, input.server_ids))
  key.policy_id = await settlePolicy(store, key, input)
  await freeName(store, key)
  await store.keys.save(key)
  return key
}
