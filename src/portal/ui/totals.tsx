import type { VNode } from 'preact'
import type { UsageFigures } from '../../admin/ledger/usage.ts'
import { count, counted, latency, usd } from '../format.ts'

const percent = new Intl.NumberFormat('en', { style: 'percent', maximumFractionDigits: 1 }).format

const TILES: [label: string, figure: (of: UsageFigures) => string, note: (of: UsageFigures) => string][] = [
  ['Calls', (of) => count(of.calls), (of) => counted(of.errors, 'error')],
  ['Spend', (of) => usd(of.cost_micro_usd), (of) => `${usd(Math.round(of.cost_micro_usd / (of.calls || 1)))} a call`],
  [
    'Refusals',
    (of) => count(of.refusals),
    (of) => `${percent(of.refusals / (of.calls + of.refusals || 1))} of requests`,
  ],
  ['Latency', (of) => latency(of.avg_latency_ms), () => 'mean, at the servers'],
]

export const Totals = ({ of }: { of?: UsageFigures }): VNode => (
  <dl class="card totals">
    {TILES.map(([label, figure, note]) => (
      <div key={label}>
        <dt>{label}</dt>
        <dd class="figure">{of ? figure(of) : '–'}</dd>
        <dd class="muted">{of ? note(of) : '–'}</dd>
      </div>
    ))}
  </dl>
)
