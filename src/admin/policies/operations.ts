import { z } from 'zod'
import { loadAgents } from '../../gateway/keys/agent.ts'
import { NO_RULES, type Rules, wholeRules } from '../../policy/rules.ts'
import { notFound, Problem } from '../../problem.ts'
import { newId } from '../../store/ids.ts'
import type { Policy } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { change } from '../change.ts'
import { byRef, displayName, noInput, ref } from '../fields.ts'
import { operation } from '../operation.ts'
import { AUDITORS } from '../roles.ts'
import { checkArgumentRules, FLOW_FIELD, RULE_EDIT_FIELDS, RULE_FIELDS, withRules } from '../rules/fields.ts'
import { reviewRules, type Warned } from '../rules/unknown-tools.ts'
import { checkVersion, versionOf } from '../version.ts'

export interface PolicyView extends Required<Rules> {
  id: string
  name: string
  version: string
  created_at: string
}

function policyView(policy: Policy): PolicyView {
  const { id, name, rules, created_at } = policy
  return { id, name, version: versionOf(policy), ...wholeRules(rules), created_at }
}

export function newPolicy(name: string, rules: Rules, keyId: string | null): Policy {
  return { id: newId('pol'), name, created_at: new Date().toISOString(), ended_at: null, rules, key_id: keyId }
}

/** A policy that the operator made. A key's own is reached through its key. */
export async function namedPolicy(store: Store, idOrName: string): Promise<Policy> {
  const policy = await store.policies.findLive(idOrName)
  if (!policy) throw notFound('policy', idOrName)
  if (policy.key_id === null) return policy
  throw new Problem('conflict', `That policy holds the own rules of the key ${policy.key_id}; show or edit the key.`)
}

export const createPolicy = operation({
  summary: 'Create a policy',
  input: z.strictObject({ name: displayName, ...RULE_FIELDS, ...FLOW_FIELD }),
  async run(admin, input): Promise<Warned<PolicyView>> {
    await checkArgumentRules(input)
    const policy = newPolicy(input.name, withRules(NO_RULES, input), null)
    return change(admin, async ({ store, record }) => {
      const warnings = await reviewRules(store, policy.rules, input)
      await store.policies.save(policy)
      await record({ action: 'policy.create', subject: policy.id, details: input })
      return { ...policyView(policy), warnings }
    })
  },
})

export const listPolicies = operation({
  summary: 'List the policies',
  roles: AUDITORS,
  input: noInput,
  run: async ({ store }): Promise<{ data: PolicyView[] }> => ({
    data: (await store.policies.live()).filter(({ key_id }) => key_id === null).map(policyView),
  }),
})

export const showPolicy = operation({
  summary: 'Show a policy',
  roles: AUDITORS,
  input: byRef,
  run: async ({ store }, { id }): Promise<PolicyView> => policyView(await namedPolicy(store, id)),
})

export const editPolicy = operation({
  summary: 'Change a policy, for every key that has it',
  input: z.strictObject({ id: ref, name: displayName.optional(), ...RULE_EDIT_FIELDS, ...FLOW_FIELD }),
  async run(admin, { id, ...input }): Promise<Warned<PolicyView>> {
    await checkArgumentRules(input)
    return change(admin, async ({ store, record }) => {
      const current = await namedPolicy(store, id)
      checkVersion(admin, versionOf(current))
      const policy = { ...current, name: input.name ?? current.name, rules: withRules(current.rules, input) }
      const warnings = await reviewRules(store, policy.rules, { ...input, before: current.rules })
      await store.policies.save(policy)
      await record({ action: 'policy.edit', subject: policy.id, details: input })
      return { ...policyView(policy), warnings }
    })
  },
})

/** An expired key counts, since it can be extended. One that ended with its mandate, parent or owner does not. */
async function refuseWhileHeld(store: Store, { id }: Policy): Promise<void> {
  const person = (await store.people.live()).find(({ policy_id }) => policy_id === id)
  if (person) throw new Problem('conflict', `${person.name} has this policy; give them another first.`)
  const agents = await loadAgents(store, await store.keys.withPolicy(id))
  const { key } = agents.find(({ ending }) => ending?.status !== 'revoked') ?? {}
  if (key) throw new Problem('conflict', `The key "${key.name}" has this policy; change or revoke the key first.`)
}

export const removePolicy = operation({
  summary: 'Remove a policy that no key or person has',
  input: byRef,
  run: (admin, { id }): Promise<{ id: string; name: string; removed: true }> =>
    change(admin, async ({ store, record }) => {
      const policy = await namedPolicy(store, id)
      checkVersion(admin, versionOf(policy))
      await refuseWhileHeld(store, policy)
      await store.policies.end(policy)
      await record({ action: 'policy.remove', subject: policy.id })
      return { id: policy.id, name: policy.name, removed: true }
    }),
})
