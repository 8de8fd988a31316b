import type { LedgerRecord } from '../../receipts/record.ts'
import { count, words } from '../format.ts'
import type { Tone } from '../ui/text.tsx'

/** What a record is about, and how it ended. */
export interface Gist {
  /** A tool's or method's own name. */
  name?: string
  /** Words of ours, for a record with no such name. */
  title?: string
  actor?: string
  /** The id of the policy, mandate or person that was changed. */
  subject?: string
  /** The settings that an edit gave. */
  changed?: string
  outcome: string
  tone: Tone
}

const DECISIONS: Record<string, [string, Tone]> = {
  requested: ['Approval asked', 'plain'],
  approved: ['Approved', 'good'],
  denied: ['Denied', 'warn'],
  expired: ['Not decided', 'plain'],
  withdrawn: ['Withdrawn', 'plain'],
}

const DEEDS: Record<string, string> = {
  add: 'added',
  create: 'created',
  edit: 'changed',
  remove: 'removed',
  revoke: 'revoked',
  delegate: 'delegated',
  rotate: 'rotated',
  withdraw: 'withdrawn',
  accept: 'definitions accepted',
  start: 'started',
  link: 'link made',
  sign_in: 'sign-in',
  sign_out: 'sign-out',
  pause: 'gateway paused',
  resume: 'gateway resumed',
}

/** `key.create` gives "Key created". */
const deedOf = (action: string): string => words(action.replace(/\w+$/, (verb) => DEEDS[verb] ?? verb))

export const settingName = (field: string): string => words(field.replace(/_micro_usd|_ids?$/, ''))

const ending = (status: string): Pick<Gist, 'outcome' | 'tone'> =>
  status === 'ok' ? { outcome: 'OK', tone: 'good' } : { outcome: words(status), tone: 'bad' }

export function gistOf(record: LedgerRecord): Gist {
  switch (record.kind) {
    case 'mcp_call':
      return { name: record.tool, ...ending(record.status) }
    case 'mcp_read':
      return { name: record.call_request_id ? `${record.tool} (task result)` : record.method, ...ending(record.status) }
    case 'mcp_refusal': {
      const title = record.count ? `${count(record.count)} more refusals` : 'Request'
      return { name: record.tool ?? record.host ?? record.method, title, outcome: words(record.code), tone: 'warn' }
    }
    case 'approval': {
      const [outcome, tone] = DECISIONS[record.decision] as [string, Tone]
      return { name: record.tool, actor: record.decided_by, outcome, tone }
    }
    case 'tool_change':
      return { name: record.tool, outcome: 'Tool changed', tone: 'warn' }
    case 'admin': {
      const { action, actor, key_id, server_id, details = {} } = record
      const settings = action.endsWith('.edit') ? Object.keys(details).filter((name) => name !== 'id') : []
      const changed = settings.map((name) => settingName(name).toLowerCase()).join(', ')
      const subject = key_id || server_id ? undefined : record.subject
      return { title: deedOf(action), actor, subject, changed, outcome: 'Admin', tone: 'plain' }
    }
    case 'run':
      return { title: words(record.event), outcome: 'Run', tone: 'plain' }
    case 'prune':
      return {
        title: `Pruned through record ${record.through_seq}`,
        actor: record.actor,
        outcome: 'Admin',
        tone: 'plain',
      }
    case 'restore':
      return { title: `Restored to record ${record.backup_seq}`, actor: record.actor, outcome: 'Admin', tone: 'plain' }
  }
}
