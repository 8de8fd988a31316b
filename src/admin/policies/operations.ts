import { z } from 'zod'
import { NO_RULES, type Rules } from '../../policy/rules.ts'
import { notFound, Problem } from '../../problem.ts'
import { newId } from '../../store/ids.ts'
import type { Policy } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { change } from '../change.ts'
import { byRef, displayName, noInput, ref } from '../fields.ts'
import { operation } from '../operation.ts'
import { checkArgumentRules, RULE_EDIT_FIELDS, RULE_FIELDS, withRules } from '../rules/fields.ts'
import { type Warned, warned } from '../rules/unknown-tools.ts'

export interface PolicyView extends Rules {
  id: string
  name: string
  created_at: string
}

const policyView = ({ id, name, rules, created_at }: Policy): PolicyView => ({ id, name, ...rules, created_at })

export function newPolicy(name: string, rules: Rules, keyId: string | null): Policy {
  return { id: newId('pol'), name, created_at: new Date().toISOString(), ended_at: null, rules, key_id: keyId }
}

/** A policy that the operator made. A key's own is reached through its key. */
export function namedPolicy(store: Store, idOrName: string): Policy {
  const policy = store.policies.findLive(idOrName)
  if (!policy) throw notFound('policy', idOrName)
  if (policy.key_id === null) return policy
  throw new Problem('conflict', `That policy holds the own rules of the key ${policy.key_id}; show or edit the key.`)
}

export const createPolicy = operation({
  summary: 'Create a policy',
  input: z.strictObject({ name: displayName, ...RULE_FIELDS }),
  async run(admin, input): Promise<Warned<PolicyView>> {
    await checkArgumentRules(input)
    const policy = newPolicy(input.name, withRules(NO_RULES, input), null)
    await change(admin, async ({ record }) => {
      admin.store.policies.save(policy)
      await record({ action: 'policy.create', subject: policy.id, details: input })
    })
    return warned(admin.store, policyView(policy))
  },
})

export const listPolicies = operation({
  summary: 'List the policies',
  input: noInput,
  run: ({ store }): { data: PolicyView[] } => ({
    data: store.policies
      .live()
      .filter(({ key_id }) => key_id === null)
      .map(policyView),
  }),
})

export const showPolicy = operation({
  summary: 'Show a policy',
  input: byRef,
  run: ({ store }, { id }): PolicyView => policyView(namedPolicy(store, id)),
})

export const editPolicy = operation({
  summary: 'Change a policy, for every key that has it',
  input: z.strictObject({ id: ref, name: displayName.optional(), ...RULE_EDIT_FIELDS }),
  async run(admin, { id, ...input }): Promise<Warned<PolicyView>> {
    await checkArgumentRules(input)
    return change(admin, async ({ record }) => {
      const current = namedPolicy(admin.store, id)
      const policy = { ...current, name: input.name ?? current.name, rules: withRules(current.rules, input) }
      admin.store.policies.save(policy)
      await record({ action: 'policy.edit', subject: policy.id, details: input })
      return warned(admin.store, policyView(policy))
    })
  },
})

export const removePolicy = operation({
  summary: 'Remove a policy that no key has',
  input: byRef,
  run: (admin, { id }): Promise<{ id: string; name: string; removed: true }> =>
    change(admin, async ({ record }) => {
      const policy = namedPolicy(admin.store, id)
      const holder = admin.store.keys.live().find((key) => key.policy_id === policy.id)
      if (holder) {
        throw new Problem('conflict', `The key "${holder.name}" has this policy; change or revoke the key first.`)
      }
      admin.store.policies.end(policy)
      await record({ action: 'policy.remove', subject: policy.id })
      return { id: policy.id, name: policy.name, removed: true }
    }),
})
