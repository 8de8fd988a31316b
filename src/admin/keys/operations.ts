import { z } from 'zod'
import { resetBreaker } from '../../policy/spending.ts'
import { Problem } from '../../problem.ts'
import type { Key } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { type Change, change } from '../change.ts'
import { byRef, displayName, ref, referredBy } from '../fields.ts'
import { operation } from '../operation.ts'
import { checkArgumentRules, RULE_EDIT_FIELDS, RULE_FIELDS } from '../rules/fields.ts'
import { statusOf } from '../rules/limits.ts'
import { type Warned, warned } from '../rules/unknown-tools.ts'
import { mintKey } from './mint.ts'
import { KEY_FIELDS, saveKey } from './settings.ts'
import { type KeyView, keyViewer } from './view.ts'

export type NewKeyView = KeyView & { key: string }

const about = ({ id }: Key): Pick<Change, 'subject' | 'key_id'> => ({ subject: id, key_id: id })

function activeMandateId(store: Store, idOrName: string): string {
  const mandate = referredBy('mandate_id', () => store.mandates.resolve(idOrName))
  const status = statusOf([mandate])
  if (status !== 'active') throw new Problem('conflict', `The mandate "${mandate.name}" is ${status}.`)
  return mandate.id
}

export const createKey = operation({
  summary: 'Create an API key. This answer is the only place where it is shown',
  input: z.strictObject({
    name: displayName,
    mandate_id: ref.nullish().describe("A mandate's id or name"),
    ...KEY_FIELDS,
    ...RULE_FIELDS,
  }),
  async run(admin, input): Promise<Warned<NewKeyView>> {
    const { store } = admin
    await checkArgumentRules(input)
    const { key: blank, secret } = mintKey(input.name)
    return change(admin, async ({ record }) => {
      const mandate_id = input.mandate_id ? activeMandateId(store, input.mandate_id) : null
      const key = saveKey(store, { ...blank, mandate_id }, input)
      await record({ action: 'key.create', ...about(key), details: input })
      return warned(store, { ...keyViewer(store)(key), key: secret })
    })
  },
})

export const listKeys = operation({
  summary: 'List the keys, oldest first',
  input: z.strictObject({
    all: z.boolean().optional().describe('Also delegated keys and keys of runs that are no longer active'),
  }),
  run({ store }, { all }): { data: KeyView[] } {
    const views = (all ? store.keys.all() : store.keys.current(Date.now())).map(keyViewer(store))
    return { data: views.filter((key) => all || key.status === 'active' || !(key.parent_id ?? key.run_id)) }
  },
})

export const showKey = operation({
  summary: 'Show a key',
  input: byRef,
  run: ({ store }, { id }): KeyView => keyViewer(store)(store.keys.resolve(id)),
})

export const editKey = operation({
  summary: "Change a key's name, limits or rules",
  input: z.strictObject({ id: ref, name: displayName.optional(), ...KEY_FIELDS, ...RULE_EDIT_FIELDS }),
  async run(admin, { id, ...input }): Promise<Warned<KeyView>> {
    const { store } = admin
    await checkArgumentRules(input)
    return change(admin, async ({ record }) => {
      const key = saveKey(store, store.keys.resolveLive(id), input)
      await record({ action: 'key.edit', ...about(key), details: input })
      return warned(store, keyViewer(store)(key))
    })
  },
})

export const resetKey = operation({
  summary: "Close a key's circuit breaker",
  input: byRef,
  async run(admin, { id }): Promise<KeyView> {
    const key = admin.store.keys.resolveLive(id)
    await change(admin, async ({ record }) => {
      resetBreaker(admin.store.meters.edit(key.id))
      await record({ action: 'key.reset', ...about(key) })
    })
    return keyViewer(admin.store)(key)
  },
})

export const revokeKey = operation({
  summary: 'Revoke a key, and with it every key delegated from it',
  input: byRef,
  run: (admin, { id }): Promise<KeyView> =>
    change(admin, async ({ record }) => {
      const key = admin.store.keys.resolve(id)
      if (key.ended_at === null) await record({ action: 'key.revoke', ...about(key) })
      return keyViewer(admin.store)(admin.store.keys.end(key))
    }),
})
