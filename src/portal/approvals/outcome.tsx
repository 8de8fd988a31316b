import type { VNode } from 'preact'
import { useRef } from 'preact/hooks'
import type { DecidedApproval, WaitingApproval } from '../../gateway/approvals/waiting.ts'
import type { RecordPage } from '../activity/record-table.tsx'
import { type ApiFailure, withQuery } from '../api.ts'
import { words } from '../format.ts'
import { useMe } from '../me.ts'
import { Message, Notice } from '../ui/notice.tsx'
import { Name } from '../ui/text.tsx'
import { useQuery } from '../use-query.ts'

export type Outcome =
  { decided: DecidedApproval } | { call: WaitingApproval; verb: 'approve' | 'deny'; error: ApiFailure }

/** An approval only lets a call go on. Its receipt says whether it ran. An approver cannot read others' receipts. */
function WhetherItRan({ call }: { call: DecidedApproval }): string {
  const status = useRef<string>(undefined)
  const filter = { kind: 'mcp_call', key: call.key_id, tool: call.tool, since: call.requested_at }
  const records = useQuery<RecordPage>(useMe().readsAll && !status.current && withQuery('receipts', filter), 1500)
  for (const record of records.data?.data ?? []) {
    if (record.kind === 'mcp_call' && record.approval?.id === call.id) status.current = record.status
  }
  if (status.current)
    return status.current === 'ok' ? 'It ran.' : `It was sent, and ended as “${words(status.current)}”.`
  return call.was_held
    ? 'The agent was still waiting, so its call goes on unless a limit stops it.'
    : 'It has not run: the agent had stopped waiting, and must call again.'
}

export function OutcomeNotice({ of }: { of: Outcome }): VNode {
  if ('error' in of) {
    const done = of.verb === 'deny' ? 'denied' : 'approved'
    return (
      <Notice tone="bad">
        <strong>
          <Name of={of.call.tool} mono /> {of.error.status === 0 ? 'may not have been' : 'was not'} {done}.
        </strong>{' '}
        <Message of={of.error.message} />
      </Notice>
    )
  }
  const { decided } = of
  return (
    <Notice tone="good">
      <strong>
        {words(decided.decision)} <Name of={decided.tool} mono />.
      </strong>{' '}
      {decided.decision === 'approved' ? <WhetherItRan call={decided} /> : 'It will not run.'}
    </Notice>
  )
}
