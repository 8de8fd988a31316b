import type { VNode } from 'preact'
import type { usage } from '../../admin/ledger/usage.ts'
import { type Answer, withQuery } from '../api.ts'
import { linkTo } from '../route.ts'
import { Failure } from '../ui/notice.tsx'
import { Card, Loaded, Page } from '../ui/page.tsx'
import { Totals } from '../ui/totals.tsx'
import { useAction } from '../use-action.ts'
import { useQuery } from '../use-query.ts'
import { ExportButton } from './export-button.tsx'
import { type RecordPage, RecordTable } from './record-table.tsx'

export function RunPage({ id, after = '0' }: { id: string; after?: string }): VNode {
  const sums = useQuery<Answer<typeof usage>>(withQuery('usage', { by: 'run', run: id }), 5000)
  const records = useQuery<RecordPage>(withQuery('receipts', { run: id, after, limit: 100 }), 3000)
  const exporting = useAction()
  const start = after !== '0' && <a href={linkTo('runs', { id })}>Back to the start</a>
  return (
    <Page title={id} back={['runs', 'Runs']} actions={<ExportButton filter={() => ({ run: id })} action={exporting} />}>
      <Failure error={exporting.error} />
      <Totals of={sums.data?.total} />
      <Loaded query={records}>
        {(page) => (
          <Card title="Timeline" action={start}>
            {page.data.length > 0 ? (
              <RecordTable page={page} form="timeline" />
            ) : (
              <p class="nothing">The ledger has no record of this run.</p>
            )}
            {page.has_more && (
              <div class="card-foot">
                <a class="button" href={linkTo('runs', { id, after: page.next_after })}>
                  Later
                </a>
              </div>
            )}
          </Card>
        )}
      </Loaded>
    </Page>
  )
}
