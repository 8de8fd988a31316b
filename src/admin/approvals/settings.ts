import { z } from 'zod'
import { WEBHOOK_OWNER, type Webhook } from '../../gateway/approvals/webhook.ts'
import type { ApprovalTimes } from '../../store/registry/settings.ts'
import type { Store } from '../../store/store.ts'
import { change, given } from '../change.ts'
import { noInput } from '../fields.ts'
import { operation } from '../operation.ts'
import { checkUrlField } from '../servers/address.ts'

export interface ApprovalSettings extends ApprovalTimes {
  /** Only the origin is shown: a webhook's path is often all that guards it. */
  webhook: { origin: string; format: Webhook['format']; has_secret: boolean; allow_private: boolean } | null
}

const seconds = z.number().max(86_400, 'it may be a day at most')

const webhookInput = z
  .strictObject({
    url: z
      .url({ protocol: /^https?$/, error: 'it must be a URL that starts with https:// or http://', abort: true })
      .refine((url) => !new URL(url).username && !new URL(url).password, 'it may not hold a user name or password'),
    format: z.enum(['json', 'ntfy']).default('json'),
    secret: z
      .string()
      .regex(/^[ -~]{16,1024}$/, 'it must be 16 to 1,024 printable ASCII characters')
      .optional(),
    allow_private: z.boolean().default(false),
  })
  .refine(({ format, secret }) => format === 'ntfy' || secret !== undefined, {
    path: ['secret'],
    error: 'a JSON webhook is signed, so it needs one',
  })

export const showApprovalSettings = operation({
  summary: 'Show the approval times and the webhook',
  input: noInput,
  run: ({ store }) => currentSettings(store),
})

export const editApprovalSettings = operation({
  summary: 'Change the approval times, or replace or remove the webhook',
  input: z.strictObject({
    hold_seconds: seconds.min(0).optional(),
    decide_seconds: seconds.positive().optional(),
    retry_seconds: seconds.positive().optional(),
    webhook: webhookInput.nullable().optional(),
  }),
  async run(admin, { webhook, ...times }): Promise<ApprovalSettings> {
    if (webhook) await checkUrlField('webhook.url', webhook.url, webhook.allow_private)
    return change(admin, async ({ store, record }) => {
      await store.settings.set('approval_times', { ...(await store.settings.get('approval_times')), ...given(times) })
      if (webhook) await store.vault.set(WEBHOOK_OWNER, webhook)
      if (webhook === null) await store.vault.delete(WEBHOOK_OWNER)
      const details = { ...times, webhook: webhook === null ? 'removed' : webhook?.format }
      await record({ action: 'approvals.settings', details })
      return currentSettings(store)
    })
  },
})

async function currentSettings(store: Store): Promise<ApprovalSettings> {
  const times = await store.settings.get('approval_times')
  const webhook = await store.vault.get<Webhook>(WEBHOOK_OWNER)
  if (!webhook) return { ...times, webhook: null }
  const { url, format, secret, allow_private } = webhook
  return { ...times, webhook: { origin: new URL(url).origin, format, has_secret: secret !== undefined, allow_private } }
}
