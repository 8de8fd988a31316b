import { z } from 'zod'
import { HOUR_MS } from '../../policy/periods.ts'
import { change } from '../change.ts'
import { futureTime, noInput, ref } from '../fields.ts'
import { operation } from '../operation.ts'

const ADMIN_TOKEN_MS = 12 * HOUR_MS

export const startSession = operation({
  summary: 'Issue a token for the admin API, or one that can read only the metrics',
  input: z.strictObject({ scope: z.enum(['admin', 'metrics']), expires_at: futureTime.optional(), as: ref.optional() }),
  run: (
    admin,
    { scope, expires_at: asked, as },
  ): Promise<{ token: string; scope: string; expires_at: string | null }> =>
    change(admin, async ({ store, record }) => {
      const expires_at = asked ?? (scope === 'admin' ? new Date(Date.now() + ADMIN_TOKEN_MS).toISOString() : null)
      const person = as === undefined ? undefined : await store.people.resolveLive(as)
      const token = await store.adminTokens.issue(
        scope,
        expires_at === null ? null : Date.parse(expires_at),
        person?.id,
      )
      await record({ action: 'session.start', subject: person?.id, details: { scope, expires_at } })
      return { token, scope, expires_at }
    }),
})

export const revokeSessions = operation({
  summary: 'Revoke every admin token, metrics token and portal sign-in',
  input: noInput,
  run: (admin): Promise<{ revoked: number }> =>
    change(admin, async ({ store, record }) => {
      const revoked = await store.adminTokens.revokeAll()
      await record({ action: 'session.revoke_all', details: { revoked } })
      return { revoked }
    }),
})
