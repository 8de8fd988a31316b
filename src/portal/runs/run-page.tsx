import type { VNode } from 'preact'
import type { RunView } from '../../admin/ledger/runs.ts'
import type { usage } from '../../admin/ledger/usage.ts'
import { ExportButton } from '../activity/export-button.tsx'
import { type RecordPage, RecordTable } from '../activity/record-table.tsx'
import { type Answer, withQuery } from '../api.ts'
import { duration, longTime } from '../format.ts'
import { useMe } from '../me.ts'
import { Failure, Notice } from '../ui/notice.tsx'
import { Card, Loaded, Page } from '../ui/page.tsx'
import { PageLinks } from '../ui/table.tsx'
import { Name } from '../ui/text.tsx'
import { Totals } from '../ui/totals.tsx'
import { useAction } from '../use-action.ts'
import { useQuery } from '../use-query.ts'
import { type RunList, RunOutcome } from './list-page.tsx'

const PRUNED = {
  some: 'Its earliest records were pruned, so the timeline starts later. The totals still count them.',
  all: 'Its records were pruned. The totals still count them.',
}

const About = ({ of: { agent, started_at, last_record_at, status } }: { of: RunView }): VNode => (
  <>
    {agent && <Name of={`${agent} · `} />}
    {longTime(started_at)}
    {status !== 'running' && ` · ${duration(Date.parse(last_record_at) - Date.parse(started_at))}`}
  </>
)

/** `search` and `offset` are those of the list that led here. */
export function RunPage({
  id,
  params: { after, search, offset },
}: {
  id: string
  params: Record<string, string>
}): VNode {
  const run = useQuery<RunList>(withQuery('runs', { run: id }), 5000).data?.data[0]
  const sums = useQuery<Answer<typeof usage>>(withQuery('usage', { by: 'run', run: id }), 5000)
  const records = useQuery<RecordPage>(withQuery('receipts', { run: id, after: after ?? 0, limit: 100 }), 3000)
  const exporting = useAction()
  return (
    <Page
      title={id}
      about={run && <About of={run} />}
      badge={run && <RunOutcome of={run} />}
      back={[withQuery('runs', { search, offset }), 'Runs']}
      actions={useMe().readsAll && <ExportButton filter={() => ({ run: id })} action={exporting} />}
    >
      <Failure error={exporting.error} />
      {run && run.pruned !== 'none' && <Notice tone="warn">{PRUNED[run.pruned]}</Notice>}
      <Totals of={sums.data?.total} />
      <Loaded query={records}>
        {(page) =>
          run?.pruned !== 'all' && (
            <Card title="Timeline">
              {page.data.length > 0 ? (
                <RecordTable page={page} form="timeline" />
              ) : (
                <p class="nothing">The ledger has no record of this run.</p>
              )}
              <PageLinks
                page="runs"
                filter={{ id, search, offset }}
                at={after}
                next={page.has_more && { after: page.next_after }}
                labels={['Back to the start', 'Later']}
              />
            </Card>
          )
        }
      </Loaded>
    </Page>
  )
}
