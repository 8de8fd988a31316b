import type { ComponentChildren, VNode } from 'preact'
import type { NearBudget } from '../../admin/ledger/overview.ts'
import type { UsageLine } from '../../admin/ledger/usage.ts'
import type { ServerView } from '../../admin/servers/view.ts'
import { formatUsd } from '../../policy/money.ts'
import type { LiveProcess } from '../../store/peers/presence.ts'
import { gatewayNow } from '../api.ts'
import { count, counted, duration, latency } from '../format.ts'
import { BudgetMeter } from '../keys/limits.tsx'
import { linkTo } from '../route.ts'
import { ServerStanding } from '../servers/standing.tsx'
import { Meter } from '../ui/meter.tsx'
import { Card } from '../ui/page.tsx'
import { Name, NameLink } from '../ui/text.tsx'

export const SHOWN = 5
const LEFT_IN = { total: '', day: ' today', week: ' this week', month: ' this month' }

interface Props {
  title: string
  /** The page that has them all. */
  page?: string
  whenEmpty?: ComponentChildren
  children: VNode[]
}

const Shortlist = ({ title, page, whenEmpty, children }: Props): VNode => (
  <Card title={title} action={page && <a href={linkTo(page)}>All {page}</a>}>
    {children.length > 0 ? <ul class="shortlist">{children}</ul> : <p class="nothing">{whenEmpty}</p>}
  </Card>
)

export function TopTools({ lines, since }: { lines?: UsageLine[]; since: string }): VNode {
  const top = (lines ?? []).filter(({ calls }) => calls > 0)
  return (
    <Shortlist title="Top tools" page="activity" whenEmpty={lines ? 'No calls in this period.' : 'Loading…'}>
      {top.map(({ id, name, server_id, tool, calls, avg_latency_ms }) => (
        <li key={id}>
          <a href={linkTo('activity', { server: server_id, tool, since })}>
            <Name of={name ?? ''} mono />
          </a>
          <span>
            {count(calls)} <span class="muted">· {latency(avg_latency_ms)}</span>
          </span>
          <Meter share={calls / (top[0] as UsageLine).calls} />
        </li>
      ))}
    </Shortlist>
  )
}

export const Budgets = ({ budgets }: { budgets: NearBudget[] }): VNode => (
  <Shortlist title="Tightest budgets" page="keys" whenEmpty="No key has a budget yet.">
    {budgets.map((budget) => (
      <li key={budget.id + budget.period}>
        <NameLink page={`${budget.type}s`} id={budget.id} name={budget.name} />
        <span>
          {formatUsd(budget.remaining_micro_usd)} <span class="muted">left{LEFT_IN[budget.period]}</span>
        </span>
        <BudgetMeter of={budget} />
      </li>
    ))}
  </Shortlist>
)

function trouble({ enabled, transport, health, changed_tools }: ServerView): number {
  if (!enabled) return -1
  return transport === null || health?.problem ? 2 : Math.sign(changed_tools.length)
}

/** Every server that needs attention, however many, and then others up to the usual length. */
export function ServerHealth({ servers }: { servers: ServerView[] }): VNode {
  const shown = servers
    .toSorted((a, b) => trouble(b) - trouble(a))
    .filter((server, index) => index < SHOWN || trouble(server) > 0)
  const rows = shown.map((server) => (
    <li key={server.id}>
      <NameLink page="servers" id={server.id} name={server.name} />
      <ServerStanding server={server} />
    </li>
  ))
  if (servers.length > shown.length) {
    rows.push(
      <li key="rest" class="muted">
        {counted(servers.length - shown.length, 'more server')}, with no known fault
      </li>,
    )
  }
  return (
    <Shortlist title="Server health" page="servers" whenEmpty="No server is registered.">
      {rows}
    </Shortlist>
  )
}

export const Nodes = ({ nodes }: { nodes: LiveProcess[] }): VNode => (
  <Shortlist title="Nodes that are serving">
    {nodes.map(({ id, node_id, host, started_at }) => (
      <li key={id}>
        <Name of={node_id === host ? host : `${node_id} on ${host}`} />
        <span class="muted">up {duration(gatewayNow() - Date.parse(started_at))}</span>
      </li>
    ))}
  </Shortlist>
)
