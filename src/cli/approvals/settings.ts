import { type ApprovalSettings, editApprovalSettings, showApprovalSettings } from '../../admin/approvals/settings.ts'
import type { Webhook } from '../../gateway/approvals/webhook.ts'
import { readVariable } from '../flags/secrets.ts'
import { ifGiven, readDuration } from '../flags/values.ts'
import { command, UsageError, type Values } from '../frame/command.ts'
import { facts } from '../rules/describe.ts'

const FLAGS = {
  hold: { type: 'string', valueHint: '30s', description: 'How long a call is held before it is told to retry' },
  decide: { type: 'string', valueHint: '5m', description: 'How long a person has to decide' },
  retry: { type: 'string', valueHint: '5m', description: 'How long a decision waits for the retry' },
  'webhook-env': { type: 'string', valueHint: 'VAR', description: 'The variable that holds the URL to notify' },
  'secret-env': { type: 'string', valueHint: 'VAR', description: 'The variable with its signing secret or ntfy token' },
  ntfy: { type: 'boolean', description: 'The URL is an ntfy topic' },
  'allow-private': { type: 'boolean', description: 'The URL may be a loopback or private address' },
  'no-webhook': { type: 'boolean', description: 'Remove the webhook' },
} as const

export const settings = command({
  args: FLAGS,
  async run({ args, admin, show }) {
    const changes = {
      hold_seconds: ifGiven('hold', args.hold, readSeconds),
      decide_seconds: ifGiven('decide', args.decide, readSeconds),
      retry_seconds: ifGiven('retry', args.retry, readSeconds),
      webhook: readWebhook(args),
    }
    const isEdit = Object.values(changes).some((value) => value !== undefined)
    const opened = await admin()
    show(await (isEdit ? editApprovalSettings(opened, changes) : showApprovalSettings(opened, {})), describe)
  },
})

const readSeconds = (flag: string, text: string): number => readDuration(flag, text) / 1000

function readWebhook(args: Values<typeof FLAGS>): Webhook | null | undefined {
  const url = ifGiven('webhook-env', args['webhook-env'], readVariable)
  if (url === undefined) {
    const stray = (['secret-env', 'ntfy', 'allow-private'] as const).find((flag) => args[flag] !== undefined)
    if (stray) throw new UsageError(`--${stray} needs --webhook-env, since the webhook is replaced whole`)
    return args['no-webhook'] ? null : undefined
  }
  if (args['no-webhook']) throw new UsageError('--webhook-env and --no-webhook exclude each other')
  const secret = ifGiven('secret-env', args['secret-env'], readVariable)?.trim()
  if (!secret && !args.ntfy) throw new UsageError('A JSON webhook is signed, so it needs --secret-env')
  return { url: url.trim(), format: args.ntfy ? 'ntfy' : 'json', secret, allow_private: args['allow-private'] === true }
}

function describe({ hold_seconds, decide_seconds, retry_seconds, webhook }: ApprovalSettings): string {
  return facts([
    ['hold', `${hold_seconds}s`],
    ['decide', `${decide_seconds}s`],
    ['retry', `${retry_seconds}s`],
    ['webhook', webhook ? `${webhook.origin} (${webhook.format})` : 'none'],
  ])
}
