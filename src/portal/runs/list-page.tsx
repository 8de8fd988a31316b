import type { VNode } from 'preact'
import type { listRuns, RunView } from '../../admin/ledger/runs.ts'
import { ACTIVITY_TABS } from '../activity/tabs.ts'
import { type Answer, withQuery } from '../api.ts'
import { count, longTime, shortTime, usd, words } from '../format.ts'
import { goTo, linkTo } from '../route.ts'
import { Empty, Loaded, Page } from '../ui/page.tsx'
import { SearchBox } from '../ui/search-box.tsx'
import { type Column, PageLinks, Table } from '../ui/table.tsx'
import { Badge, Name } from '../ui/text.tsx'
import { useQuery } from '../use-query.ts'

export type RunList = Answer<typeof listRuns>

/** Nothing for a run that is only an id on calls, since nobody records how that ends. */
export function RunOutcome({ of: { status, exit_code, stopped_by } }: { of: RunView }): VNode | null {
  if (status === null) return null
  if (stopped_by) return <Badge tone="warn">{words(stopped_by)}</Badge>
  if (exit_code !== null) return <Badge tone={exit_code === 0 ? 'good' : 'bad'}>Exit code {exit_code}</Badge>
  return <Badge tone="plain">{words(status)}</Badge>
}

export function RunsPage({ params: { search, offset } }: { params: Record<string, string> }): VNode {
  const runs = useQuery<RunList>(withQuery('runs', { search, offset }), offset ? undefined : 10_000)
  const columns: Column<RunView>[] = [
    {
      label: 'Started',
      class: 'time wide-only',
      cell: ({ started_at }) => (
        <time dateTime={started_at} title={longTime(started_at)}>
          {shortTime(started_at)}
        </time>
      ),
    },
    {
      label: 'Run',
      class: 'subject',
      cell: ({ id, agent, started_at }) => (
        <>
          <a href={linkTo('runs', { id, search, offset })}>
            <Name of={id} />
          </a>
          <small>
            <Name of={agent ?? ''} />
            <span class="narrow-only"> · {shortTime(started_at)}</span>
          </small>
        </>
      ),
    },
    { label: 'Outcome', class: 'outcome', cell: (run) => <RunOutcome of={run} /> },
    { label: 'Calls', class: 'narrow number wide-only', cell: ({ calls }) => count(calls) },
    { label: 'Errors', class: 'narrow number wide-only', cell: ({ errors }) => count(errors) },
    { label: 'Refusals', class: 'narrow number wide-only', cell: ({ refusals }) => count(refusals) },
    { label: 'Cost', class: 'narrow number wide-only', cell: ({ cost_micro_usd }) => usd(cost_micro_usd) },
  ]
  const isUnused = !search && !offset && runs.data?.data.length === 0
  return (
    <Page title="Runs" about="Each task from start to end, the latest first." tabs={ACTIVITY_TABS}>
      {!isUnused && (
        <SearchBox label="Search by run or agent" value={search} onSearch={(search) => goTo('runs', { search })} />
      )}
      <Loaded query={runs}>
        {({ data, has_more, next_offset }) =>
          isUnused ? (
            <Empty icon="activity" title="Follow one task from start to end">
              Start an agent with <code>sablegw run</code>, or have it put a <code>sable_run_id</code> in the{' '}
              <code>_meta</code> of its calls. Each run gets a timeline and a total here.
            </Empty>
          ) : (
            <div class="card">
              {data.length > 0 ? (
                <Table columns={columns} rows={data} idOf={({ id }) => id} />
              ) : (
                <p class="nothing">No run matches.</p>
              )}
              <PageLinks
                page="runs"
                filter={{ search }}
                at={offset}
                next={has_more && { offset: next_offset }}
                labels={['Newest', 'Older']}
              />
            </div>
          )
        }
      </Loaded>
    </Page>
  )
}
