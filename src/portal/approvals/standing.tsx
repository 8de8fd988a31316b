import type { VNode } from 'preact'
import type { StandingApproval } from '../../gateway/approvals/waiting.ts'
import { send } from '../api.ts'
import { Button } from '../ui/button.tsx'
import { Failure } from '../ui/notice.tsx'
import { Card } from '../ui/page.tsx'
import { Name } from '../ui/text.tsx'
import { useAction } from '../use-action.ts'
import { useList } from '../use-query.ts'
import { TimeLeft } from './waiting-call.tsx'

export function StandingApprovals(): VNode | null {
  const standing = useList<StandingApproval>('approvals/standing', 10_000).data ?? []
  const action = useAction()
  if (standing.length === 0) return null
  const shown = standing.map(({ id }) => id).join()
  return (
    <Card title="Standing approvals">
      <div class="card-body stack">
        <Failure error={action.error} />
        {standing.map(({ id, tool, key_name, server_name, approved_by, expires_at }) => (
          <div key={id} class="row spread">
            <div>
              <Name of={tool} mono />
              <span class="hint">
                <Name of={`${key_name} → ${server_name} · by ${approved_by}`} />
              </span>
            </div>
            <TimeLeft until={expires_at} />
            <Button
              label="Withdraw"
              action={action}
              meaning={shown}
              onClick={() => action.run(() => send('DELETE', `approvals/standing/${id}`))}
            />
          </div>
        ))}
      </div>
    </Card>
  )
}
