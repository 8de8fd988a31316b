import type { VNode } from 'preact'
import type { ApprovalList } from '../../admin/approvals/operations.ts'
import { type RecordPage, RecordTable } from '../activity/record-table.tsx'
import { count } from '../format.ts'
import { linkTo } from '../route.ts'
import { Notice } from '../ui/notice.tsx'
import { Card, Empty, Loaded, Page } from '../ui/page.tsx'
import { type Query, useQuery } from '../use-query.ts'
import { WaitingCall } from './waiting-call.tsx'

const SHOWN = 10

export function ApprovalsPage({ approvals }: { approvals: Query<ApprovalList> }): VNode {
  const history = useQuery<RecordPage>('receipts?kind=approval&limit=20', 10_000).data
  const decided = history?.data.filter((record) => record.kind === 'approval' && record.decision !== 'requested') ?? []
  return (
    <Page title="Approvals" about="Calls that wait for you. An approval lets that one call run, once.">
      <Loaded query={approvals}>
        {({ data, unreachable }) => (
          <>
            {unreachable && (
              <Notice tone="warn">A sablegw process does not answer, so more calls may be waiting.</Notice>
            )}
            {data.length === 0 && (
              <Empty icon="inbox" title="Nothing is waiting">
                Tick “Needs approval” for a tool on its <a href={linkTo('servers')}>server’s page</a>, and each call to
                it stops here first. This page updates by itself.
              </Empty>
            )}
            {data.slice(0, SHOWN).map((call, place) => (
              <WaitingCall key={call.id} call={call} place={place} />
            ))}
            {data.length > SHOWN && <p class="nothing">{count(data.length - SHOWN)} more are waiting behind these.</p>}
          </>
        )}
      </Loaded>
      {history && decided.length > 0 && (
        <Card title="Recently decided">
          <RecordTable page={{ ...history, data: decided }} form="brief" />
        </Card>
      )}
    </Page>
  )
}
