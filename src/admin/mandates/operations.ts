import { z } from 'zod'
import { type Status, statusOf } from '../../policy/liveness.ts'
import { NO_RULES, type Rules, wholeRules } from '../../policy/rules.ts'
import { type Meter, NO_LIMITS } from '../../policy/spending.ts'
import { newId } from '../../store/ids.ts'
import type { Mandate } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { change } from '../change.ts'
import { byRef, displayName, noInput, ref } from '../fields.ts'
import { operation } from '../operation.ts'
import { AUDITORS } from '../roles.ts'
import { checkArgumentRules, FLOW_FIELD, RULE_EDIT_FIELDS, RULE_FIELDS, withRules } from '../rules/fields.ts'
import {
  LIMIT_FIELDS,
  type LimitsView,
  limitsView,
  namesBudget,
  warnOfReplacedBudget,
  withLimits,
} from '../rules/limits.ts'
import { reviewRules, type Warned } from '../rules/unknown-tools.ts'
import { checkVersion, versionOf } from '../version.ts'

export interface MandateView extends Required<Rules>, LimitsView {
  id: string
  name: string
  version: string
  status: Status
  created_at: string
  revoked_at: string | null
}

async function mandateViews(store: Store, mandates: Mandate[]): Promise<MandateView[]> {
  const meters = await store.meters.readMany(mandates.map(({ id }) => id))
  return mandates.map((mandate, index) => ({
    id: mandate.id,
    name: mandate.name,
    version: versionOf(mandate),
    status: statusOf([mandate]),
    ...limitsView(mandate, meters[index] as Meter),
    ...wholeRules(mandate.rules),
    created_at: mandate.created_at,
    revoked_at: mandate.ended_at,
  }))
}

const mandateView = async (store: Store, mandate: Mandate): Promise<MandateView> =>
  (await mandateViews(store, [mandate]))[0] as MandateView

export const createMandate = operation({
  summary: 'Create a mandate: limits and rules that all keys made under it share',
  input: z.strictObject({ name: displayName, ...LIMIT_FIELDS, ...RULE_FIELDS, ...FLOW_FIELD }),
  async run(admin, input): Promise<Warned<MandateView>> {
    await checkArgumentRules(input)
    const mandate: Mandate = {
      id: newId('mnd'),
      name: input.name,
      created_at: new Date().toISOString(),
      ended_at: null,
      ...withLimits({ limits: NO_LIMITS, expires_at: null }, input),
      rules: withRules(NO_RULES, input),
    }
    return change(admin, async ({ store, record }) => {
      const warnings = await reviewRules(store, mandate.rules, input)
      await store.mandates.save(mandate)
      await record({ action: 'mandate.create', subject: mandate.id, details: input })
      return { ...(await mandateView(store, mandate)), warnings }
    })
  },
})

export const listMandates = operation({
  summary: 'List the mandates',
  roles: AUDITORS,
  input: noInput,
  run: async ({ store }): Promise<{ data: MandateView[] }> => ({
    data: await mandateViews(store, await store.mandates.all()),
  }),
})

export const showMandate = operation({
  summary: 'Show a mandate',
  roles: AUDITORS,
  input: byRef,
  run: async ({ store }, { id }): Promise<MandateView> => mandateView(store, await store.mandates.resolve(id)),
})

export const editMandate = operation({
  summary: 'Change a mandate',
  input: z.strictObject({ id: ref, name: displayName.optional(), ...LIMIT_FIELDS, ...RULE_EDIT_FIELDS, ...FLOW_FIELD }),
  async run(admin, { id, ...input }): Promise<Warned<MandateView>> {
    await checkArgumentRules(input)
    return change(admin, async ({ store, record }) => {
      const current = await store.mandates.resolveLive(id)
      checkVersion(admin, versionOf(current))
      const name = input.name ?? current.name
      const mandate = { ...current, name, ...withLimits(current, input), rules: withRules(current.rules, input) }
      // The budgets are the operator's from now on, and an Agentfile can only tighten them.
      if (namesBudget(input)) delete mandate.agentfile_budgets
      const warnings = await reviewRules(store, mandate.rules, { ...input, before: current.rules })
      await store.mandates.save(mandate)
      await record({ action: 'mandate.edit', subject: mandate.id, details: input })
      warnings.push(...warnOfReplacedBudget(current.limits, mandate.limits, input))
      return { ...(await mandateView(store, mandate)), warnings }
    })
  },
})

export const resetMandate = operation({
  summary: "Close a mandate's circuit breaker",
  input: byRef,
  async run(admin, { id }): Promise<MandateView> {
    const mandate = await change(admin, async ({ store, record }) => {
      const mandate = await store.mandates.resolveLive(id)
      checkVersion(admin, versionOf(mandate))
      await store.meters.resetBreaker(mandate.id)
      await record({ action: 'mandate.reset', subject: mandate.id })
      return mandate
    })
    return mandateView(admin.store, mandate)
  },
})

export const revokeMandate = operation({
  summary: 'Revoke a mandate, and with it every key under it',
  input: byRef,
  run: (admin, { id }): Promise<MandateView> =>
    change(admin, async ({ store, record }) => {
      const mandate = await store.mandates.resolve(id)
      checkVersion(admin, versionOf(mandate))
      if (mandate.ended_at === null) await record({ action: 'mandate.revoke', subject: mandate.id })
      return mandateView(store, await store.mandates.end(mandate))
    }),
})
