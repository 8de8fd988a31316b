import { z } from 'zod'
import type { Store } from '../store/store.ts'
import { change } from './change.ts'
import { noInput } from './fields.ts'
import { operation } from './operation.ts'

export interface KillSwitchView {
  paused: boolean
  paused_at: string | null
  paused_by: string | null
}

function killSwitchView(store: Store): KillSwitchView {
  const paused = store.settings.get('paused')
  return { paused: paused !== null, paused_at: paused?.at ?? null, paused_by: paused?.by ?? null }
}

export const showKillSwitch = operation({
  summary: 'Say whether the gateway is paused',
  input: noInput,
  run: ({ store }): KillSwitchView => killSwitchView(store),
})

export const setKillSwitch = operation({
  summary: 'Pause every call, those in flight too, or resume',
  input: z.strictObject({ paused: z.boolean() }),
  run: (admin, { paused }): Promise<KillSwitchView> =>
    change(admin, async ({ record }) => {
      if (paused !== killSwitchView(admin.store).paused) {
        admin.store.settings.set('paused', paused ? { at: new Date().toISOString(), by: admin.actor } : null)
        await record({ action: paused ? 'pause' : 'resume' })
      }
      return killSwitchView(admin.store)
    }),
})
