import type { ComponentChildren, VNode } from 'preact'
import type { KeyView } from '../../admin/keys/view.ts'
import type { UsageLine } from '../../admin/ledger/usage.ts'
import type { MandateView } from '../../admin/mandates/operations.ts'
import type { ServerView } from '../../admin/servers/view.ts'
import { formatUsd } from '../../policy/money.ts'
import { count, latency } from '../format.ts'
import { BudgetMeter, type Limited, shareSpent } from '../keys/limits.tsx'
import { linkTo } from '../route.ts'
import { ServerStanding } from '../servers/standing.tsx'
import { Meter } from '../ui/meter.tsx'
import { Card } from '../ui/page.tsx'
import { Name, NameLink } from '../ui/text.tsx'

const SHOWN = 5
const LEFT_IN = { total: '', day: ' today', week: ' this week', month: ' this month' }

interface Props {
  title: string
  /** The page that has them all. */
  page: string
  whenEmpty: ComponentChildren
  children: VNode[]
}

const Shortlist = ({ title, page, whenEmpty, children }: Props): VNode => (
  <Card title={title} action={<a href={linkTo(page)}>All {page}</a>}>
    {children.length > 0 ? <ul class="shortlist">{children.slice(0, SHOWN)}</ul> : <p class="nothing">{whenEmpty}</p>}
  </Card>
)

export function TopTools({ lines }: { lines?: UsageLine[] }): VNode {
  const top = (lines ?? []).filter(({ calls }) => calls > 0).sort((a, b) => b.calls - a.calls)
  return (
    <Shortlist title="Top tools" page="activity" whenEmpty={lines ? 'No calls in this period.' : 'Loading…'}>
      {top.slice(0, SHOWN).map(({ id, calls, avg_latency_ms }) => (
        <li key={id}>
          <a href={linkTo('activity', { tool: id })}>
            <Name of={id ?? ''} mono />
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

export function Budgets({ keys, mandates }: { keys: KeyView[]; mandates: MandateView[] }): VNode {
  const nearest = Object.entries<Limited[]>({ keys, mandates })
    .flatMap(([page, all]) => all.flatMap((of) => of.budgets.map((budget) => ({ page, of, budget }))))
    .filter(({ of }) => of.status === 'active')
    .sort((a, b) => shareSpent(b.budget) - shareSpent(a.budget))
  return (
    <Shortlist title="Budgets nearest their end" page="keys" whenEmpty="No key has a budget yet.">
      {nearest.slice(0, SHOWN).map(({ page, of, budget }) => (
        <li key={of.id + budget.period}>
          <NameLink page={page} id={of.id} name={of.name} />
          <span>
            {formatUsd(budget.remaining_micro_usd)} <span class="muted">left{LEFT_IN[budget.period]}</span>
          </span>
          <BudgetMeter of={budget} />
        </li>
      ))}
    </Shortlist>
  )
}

const trouble = ({ enabled, health, changed_tools }: ServerView): number =>
  enabled ? (health?.problem ? 2 : Math.sign(changed_tools.length)) : -1

export const ServerHealth = ({ servers }: { servers: ServerView[] }): VNode => (
  <Shortlist title="Server health" page="servers" whenEmpty="No server is registered.">
    {servers
      .toSorted((a, b) => trouble(b) - trouble(a))
      .map((server) => (
        <li key={server.id}>
          <NameLink page="servers" id={server.id} name={server.name} />
          <ServerStanding server={server} />
        </li>
      ))}
  </Shortlist>
)
