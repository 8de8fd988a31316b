import { z } from 'zod'
import type { Store } from '../store/store.ts'
import { change } from './change.ts'
import { noInput } from './fields.ts'
import { operation } from './operation.ts'
import { EVERYONE } from './roles.ts'

export interface KillSwitchView {
  paused: boolean
  paused_at: string | null
  paused_by: string | null
}

async function killSwitchView(store: Store): Promise<KillSwitchView> {
  const paused = await store.settings.get('paused')
  return { paused: paused !== null, paused_at: paused?.at ?? null, paused_by: paused?.by ?? null }
}

export const showKillSwitch = operation({
  summary: 'Say whether the gateway is paused',
  roles: EVERYONE,
  input: noInput,
  run: ({ store }): Promise<KillSwitchView> => killSwitchView(store),
})

export const setKillSwitch = operation({
  summary: 'Pause every call, those in flight too, or resume',
  input: z.strictObject({ paused: z.boolean() }),
  run: (admin, { paused }): Promise<KillSwitchView> =>
    change(admin, async ({ store, record }) => {
      if (paused !== (await killSwitchView(store)).paused) {
        await store.settings.set('paused', paused ? { at: new Date().toISOString(), by: admin.actor } : null)
        await record({ action: paused ? 'pause' : 'resume' })
      }
      return killSwitchView(store)
    }),
})
