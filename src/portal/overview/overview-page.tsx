import type { VNode } from 'preact'
import type { showOverview } from '../../admin/ledger/overview.ts'
import type { usage } from '../../admin/ledger/usage.ts'
import type { ServerView } from '../../admin/servers/view.ts'
import { HOUR_MS } from '../../policy/periods.ts'
import { type Answer, gatewayNow, withQuery } from '../api.ts'
import { useMe } from '../me.ts'
import { isRangeName, RANGES, type Range } from '../ranges.ts'
import { goTo } from '../route.ts'
import { Failure } from '../ui/notice.tsx'
import { Loading, Page } from '../ui/page.tsx'
import { Segments } from '../ui/segments.tsx'
import { Totals } from '../ui/totals.tsx'
import { useList, useQuery } from '../use-query.ts'
import { Charts } from './charts.tsx'
import { FirstSteps } from './first-steps.tsx'
import { PauseButton } from './kill-switch.tsx'
import { Budgets, Nodes, ServerHealth, SHOWN, TopTools } from './shortlists.tsx'

type Usage = Answer<typeof usage>

const RANGE_OPTIONS = Object.entries(RANGES).map(([name, { label }]): [string, string] => [name, label])

/** The whole hour in which a range starts. Sums from there need no records, of which an hour may have millions. */
function firstHourOf({ stepMs, steps }: Range, now: number): string {
  return new Date(now - (now % HOUR_MS) - steps * stepMs).toISOString()
}

export function OverviewPage({ rangeName, paused }: { rangeName?: string; paused?: boolean }): VNode {
  const chosen = isRangeName(rangeName) ? rangeName : '24h'
  const range = RANGES[chosen]
  const since = firstHourOf(range, gatewayNow())
  const overTime = useQuery<Usage>(withQuery('usage', { by: range.by, since }), 5000)
  const byTool = useQuery<Usage>(withQuery('usage', { by: 'server-tool', since, sort: 'calls', limit: SHOWN }), 10_000)
  const servers = useList<ServerView>('mcp-servers', 10_000)
  const overview = useQuery<Answer<typeof showOverview>>('overview', 15_000)
  const error = [overTime, byTool, servers, overview].find((query) => query.error)?.error
  const { isAdmin } = useMe()
  const isNew = isAdmin && !overview.data?.has_requests && !overTime.data?.data.length

  const actions = (
    <>
      {!isNew && (
        <Segments
          label="Period"
          options={RANGE_OPTIONS}
          value={chosen}
          onChange={(name) => goTo('', { range: name })}
        />
      )}
      {isAdmin && paused === false && <PauseButton />}
    </>
  )
  return (
    <Page title="Overview" actions={actions}>
      <Failure error={error} />
      {!servers.data || !overview.data ? (
        !error && <Loading />
      ) : isNew ? (
        <FirstSteps servers={servers.data} hasKey={overview.data.has_active_key} />
      ) : (
        <>
          <Totals of={overTime.data?.total} />
          <Charts range={range} lines={overTime.data?.data ?? []} />
          <div class="columns thirds">
            <TopTools lines={byTool.data?.data} since={since} />
            <Budgets budgets={overview.data.budgets} />
            <ServerHealth servers={servers.data} />
            {overview.data.nodes.length > 0 && <Nodes nodes={overview.data.nodes} />}
          </div>
        </>
      )}
    </Page>
  )
}
