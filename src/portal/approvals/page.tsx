import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { ApprovalList } from '../../admin/approvals/operations.ts'
import { type RecordPage, RecordTable } from '../activity/record-table.tsx'
import { useMe } from '../me.ts'
import { linkTo } from '../route.ts'
import { Notice } from '../ui/notice.tsx'
import { Card, Empty, Loaded, Page } from '../ui/page.tsx'
import { usePagingInUrl } from '../ui/table.tsx'
import { type Query, useQuery } from '../use-query.ts'
import { type Outcome, OutcomeNotice } from './outcome.tsx'
import { SettingsButton } from './settings.tsx'
import { StandingApprovals } from './standing.tsx'
import { WaitingCall } from './waiting-call.tsx'

function RecentlyDecided(): VNode | null {
  const history = useQuery<RecordPage>('receipts?kind=approval&limit=20', 10_000).data
  const decided = history?.data.filter((record) => record.kind === 'approval' && record.decision !== 'requested') ?? []
  if (!history || decided.length === 0) return null
  return (
    <Card title="Recently decided">
      <RecordTable page={{ ...history, data: decided }} form="brief" />
    </Card>
  )
}

/** With an `id`, as in a notice's link, it shows that call alone, so that no other can be taken for it. */
export function ApprovalsPage({ approvals, id }: { approvals: Query<ApprovalList>; id?: string }): VNode {
  const { isAdmin } = useMe()
  const waiting = approvals.data?.data ?? []
  const [shown, pager] = usePagingInUrl(id ? waiting.filter((call) => call.id === id) : waiting, 10)
  // Kept here, since a call's card also goes when its process stops answering, which must not pass for a decision.
  const [outcome, setOutcome] = useState<Outcome>()
  const above = (place: number): string =>
    [outcome && Object.keys(outcome), approvals.error?.status, ...shown.slice(0, place).map((call) => call.id)].join()

  const nothing = id ? (
    !outcome && <Notice tone="warn">This call no longer waits. It was decided, expired or was withdrawn.</Notice>
  ) : (
    <Empty icon="inbox" title="Nothing is waiting">
      {isAdmin && (
        <>
          Tick “Needs approval” for a tool on its <a href={linkTo('servers')}>server’s page</a>, and each call to it
          stops here first.{' '}
        </>
      )}
      This page updates by itself.
    </Empty>
  )
  return (
    <Page
      title="Approvals"
      about={!id && 'Calls that wait for you. An approval lets that one call run, once.'}
      back={id ? ['approvals', 'All waiting calls'] : undefined}
      actions={isAdmin && !id && <SettingsButton />}
    >
      {outcome && (
        <div class="outcome-notice">
          <OutcomeNotice key={'decided' in outcome && outcome.decided.id} of={outcome} />
        </div>
      )}
      <Loaded query={approvals}>
        {({ unreachable }) => (
          <>
            {unreachable && (
              <Notice tone="warn">A sablegw process does not answer, so more calls may be waiting.</Notice>
            )}
            {shown.length === 0 && !unreachable && !approvals.error && nothing}
            {shown.map((call, place) => (
              <WaitingCall key={call.id} call={call} place={above(place)} onOutcome={setOutcome} />
            ))}
            {pager}
          </>
        )}
      </Loaded>
      {!id && <StandingApprovals />}
      {!id && isAdmin && <RecentlyDecided />}
    </Page>
  )
}
