import { z } from 'zod'
import { NO_RULES, type Rules } from '../../policy/rules.ts'
import { NO_LIMITS, resetBreaker } from '../../policy/spending.ts'
import { newId } from '../../store/ids.ts'
import type { Mandate } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { change } from '../change.ts'
import { byRef, displayName, noInput, ref } from '../fields.ts'
import { operation } from '../operation.ts'
import { checkArgumentRules, RULE_EDIT_FIELDS, RULE_FIELDS, withRules } from '../rules/fields.ts'
import { LIMIT_FIELDS, type LimitsView, limitsView, type Status, statusOf, withLimits } from '../rules/limits.ts'
import { type Warned, warned } from '../rules/unknown-tools.ts'

export interface MandateView extends Rules, LimitsView {
  id: string
  name: string
  status: Status
  created_at: string
  revoked_at: string | null
}

function mandateView(store: Store, mandate: Mandate): MandateView {
  const { id, name, rules, created_at, ended_at } = mandate
  const status = statusOf([mandate])
  return { id, name, status, ...limitsView(store, mandate), ...rules, created_at, revoked_at: ended_at }
}

export const createMandate = operation({
  summary: 'Create a mandate: limits and rules that all keys made under it share',
  input: z.strictObject({ name: displayName, ...LIMIT_FIELDS, ...RULE_FIELDS }),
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
    await change(admin, async ({ record }) => {
      admin.store.mandates.save(mandate)
      await record({ action: 'mandate.create', subject: mandate.id, details: input })
    })
    return warned(admin.store, mandateView(admin.store, mandate))
  },
})

export const listMandates = operation({
  summary: 'List the mandates',
  input: noInput,
  run: ({ store }): { data: MandateView[] } => ({
    data: store.mandates.all().map((mandate) => mandateView(store, mandate)),
  }),
})

export const showMandate = operation({
  summary: 'Show a mandate',
  input: byRef,
  run: ({ store }, { id }): MandateView => mandateView(store, store.mandates.resolve(id)),
})

export const editMandate = operation({
  summary: 'Change a mandate',
  input: z.strictObject({ id: ref, name: displayName.optional(), ...LIMIT_FIELDS, ...RULE_EDIT_FIELDS }),
  async run(admin, { id, ...input }): Promise<Warned<MandateView>> {
    await checkArgumentRules(input)
    return change(admin, async ({ record }) => {
      const current = admin.store.mandates.resolveLive(id)
      const name = input.name ?? current.name
      const mandate = { ...current, name, ...withLimits(current, input), rules: withRules(current.rules, input) }
      admin.store.mandates.save(mandate)
      await record({ action: 'mandate.edit', subject: mandate.id, details: input })
      return warned(admin.store, mandateView(admin.store, mandate))
    })
  },
})

export const resetMandate = operation({
  summary: "Close a mandate's circuit breaker",
  input: byRef,
  async run(admin, { id }): Promise<MandateView> {
    const mandate = admin.store.mandates.resolveLive(id)
    await change(admin, async ({ record }) => {
      resetBreaker(admin.store.meters.edit(mandate.id))
      await record({ action: 'mandate.reset', subject: mandate.id })
    })
    return mandateView(admin.store, mandate)
  },
})

export const revokeMandate = operation({
  summary: 'Revoke a mandate, and with it every key under it',
  input: byRef,
  run: (admin, { id }): Promise<MandateView> =>
    change(admin, async ({ record }) => {
      const mandate = admin.store.mandates.resolve(id)
      if (mandate.ended_at === null) await record({ action: 'mandate.revoke', subject: mandate.id })
      return mandateView(admin.store, admin.store.mandates.end(mandate))
    }),
})
