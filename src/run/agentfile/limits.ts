import type { AgentServer, HumanGates, Spending } from './agentfile.ts'
import type { Field } from './field.ts'
import { readToolName } from './servers.ts'

const DEFAULT_APPROVAL_SECONDS = 300

export function readGates(gates: Field | undefined, servers: AgentServer[]): HumanGates {
  const fields =
    gates?.fields([
      'require_approval_for',
      'enabled',
      'approval_timeout_seconds',
      'on_timeout',
      'notify',
      'approver_pubkey',
    ]) ?? {}
  fields.approver_pubkey?.notEnforced()
  const tools = (fields.require_approval_for?.items(256) ?? []).flatMap((entry) => {
    const tool = readToolName(entry)
    if (tool === undefined) return []
    const isOffered = servers.some(({ rules }) => rules.allowed_tools?.includes(tool) ?? true)
    if (!isOffered) entry.warn(`gates "${tool}", which is in no server's tools`)
    return [tool]
  })
  const enabled = fields.enabled?.boolean() ?? true
  if (!enabled && tools.length > 0) fields.enabled?.warn('is false, so require_approval_for is not enforced')
  const [webhook, ...others] = fields.notify?.items() ?? []
  for (const other of others) if (readWebhook(other)) other.warn('is accepted but not used: only the first webhook is')
  return {
    tools: enabled ? tools : [],
    timeoutSeconds: fields.approval_timeout_seconds?.seconds() ?? DEFAULT_APPROVAL_SECONDS,
    onTimeout: fields.on_timeout?.oneOf('abort', 'proceed') ?? 'abort',
    webhookEnv: webhook && readWebhook(webhook),
  }
}

function readWebhook(entry: Field): string | undefined {
  const { channel, url_secret_ref } = entry.fields(['channel', 'url_secret_ref'])
  channel?.oneOf('webhook')
  return url_secret_ref ? url_secret_ref.variableName() : entry.fail('needs a "url_secret_ref"')
}

export function readSpending(spending: Field | undefined): Spending {
  const fields = spending?.fields(['max_per_run_usd', 'max_per_day_usd', 'max_per_month_usd', 'alerts']) ?? {}
  fields.alerts?.fields(['warn_at_pct_of_daily']).warn_at_pct_of_daily?.notEnforced()
  return {
    run: readCap(fields.max_per_run_usd),
    day: readCap(fields.max_per_day_usd),
    month: readCap(fields.max_per_month_usd),
  }
}

function readCap(field: Field | undefined): number | undefined {
  const cap = field?.microUsd()
  return cap === 0 ? field?.fail('must be more than 0; leave it out for no limit') : cap
}
