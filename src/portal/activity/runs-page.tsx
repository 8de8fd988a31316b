import type { VNode } from 'preact'
import type { UsageLine } from '../../admin/ledger/usage.ts'
import { withQuery } from '../api.ts'
import { count, usd } from '../format.ts'
import { Empty, Loaded, Page } from '../ui/page.tsx'
import { type Column, PagedTable } from '../ui/table.tsx'
import { NameLink } from '../ui/text.tsx'
import { useList } from '../use-query.ts'
import { ACTIVITY_TABS } from './tabs.ts'

const COLUMNS: Column<UsageLine>[] = [
  { label: 'Run', cell: ({ id }) => <NameLink page="runs" id={id as string} /> },
  { label: 'Calls', class: 'narrow number', cell: ({ calls }) => count(calls) },
  { label: 'Errors', class: 'narrow number wide-only', cell: ({ errors }) => count(errors) },
  { label: 'Refusals', class: 'narrow number wide-only', cell: ({ refusals }) => count(refusals) },
  { label: 'Cost', class: 'narrow number', cell: ({ cost_micro_usd }) => usd(cost_micro_usd) },
]

export function RunsPage(): VNode {
  const lines = useList<UsageLine>(withQuery('usage', { by: 'run', since: '30d' }), 10_000)
  const runs = lines.data?.filter(({ id }) => id !== null) ?? []
  return (
    <Page title="Runs" about="The tasks of the last 30 days, costliest first." tabs={ACTIVITY_TABS}>
      <Loaded query={lines}>
        {() =>
          runs.length === 0 ? (
            <Empty icon="activity" title="Follow one task from start to end">
              Start an agent with <code>sablegw run</code>, or have it put a <code>sable_run_id</code> in the{' '}
              <code>_meta</code> of its calls. Each run gets a timeline and a total here.
            </Empty>
          ) : (
            <div class="card">
              <PagedTable columns={COLUMNS} rows={runs} idOf={({ id }) => id} />
            </div>
          )
        }
      </Loaded>
    </Page>
  )
}
