import type { VNode } from 'preact'
import type { KeyView } from '../../admin/keys/view.ts'
import type { usage } from '../../admin/ledger/usage.ts'
import type { MandateView } from '../../admin/mandates/operations.ts'
import type { ServerView } from '../../admin/servers/view.ts'
import { type Answer, withQuery } from '../api.ts'
import { useMe } from '../me.ts'
import { isRangeName, RANGES } from '../ranges.ts'
import { goTo } from '../route.ts'
import { Failure } from '../ui/notice.tsx'
import { Loading, Page } from '../ui/page.tsx'
import { Segments } from '../ui/segments.tsx'
import { Totals } from '../ui/totals.tsx'
import { useList, useQuery } from '../use-query.ts'
import { Charts } from './charts.tsx'
import { FirstSteps } from './first-steps.tsx'
import { PauseButton } from './kill-switch.tsx'
import { Budgets, ServerHealth, TopTools } from './lists.tsx'

type Usage = Answer<typeof usage>

const RANGE_OPTIONS = Object.entries(RANGES).map(([name, { label }]): [string, string] => [name, label])

export function OverviewPage({ rangeName, paused }: { rangeName?: string; paused?: boolean }): VNode {
  const since = isRangeName(rangeName) ? rangeName : '24h'
  const range = RANGES[since]
  const overTime = useQuery<Usage>(withQuery('usage', { by: range.by, since }), 5000)
  const byTool = useQuery<Usage>(withQuery('usage', { by: 'tool', since }), 10_000)
  const servers = useList<ServerView>('mcp-servers', 10_000)
  const keys = useList<KeyView>('keys', 15_000)
  const mandates = useList<MandateView>('mandates', 15_000)
  const error = [overTime, byTool, servers, keys, mandates].find((query) => query.error)?.error
  const hasSpent = [...(keys.data ?? []), ...(mandates.data ?? [])].some((of) => of.total_spent_micro_usd > 0)
  const { isAdmin } = useMe()
  const isNew = isAdmin && !hasSpent && !overTime.data?.total.calls && !overTime.data?.total.refusals

  const actions = (
    <>
      {!isNew && (
        <Segments label="Period" options={RANGE_OPTIONS} value={since} onChange={(name) => goTo('', { range: name })} />
      )}
      {isAdmin && paused === false && <PauseButton />}
    </>
  )
  return (
    <Page title="Overview" actions={actions}>
      <Failure error={error} />
      {!servers.data || !keys.data || !mandates.data || (isNew && !overTime.data) ? (
        !error && <Loading />
      ) : isNew ? (
        <FirstSteps servers={servers.data} keys={keys.data} />
      ) : (
        <>
          <Totals of={overTime.data?.total} />
          <Charts range={range} lines={overTime.data?.data ?? []} />
          <div class="columns thirds">
            <TopTools lines={byTool.data?.data} />
            <Budgets keys={keys.data} mandates={mandates.data} />
            <ServerHealth servers={servers.data} />
          </div>
        </>
      )}
    </Page>
  )
}
