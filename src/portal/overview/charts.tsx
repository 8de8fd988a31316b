import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { UsageLine } from '../../admin/ledger/usage.ts'
import { gatewayNow } from '../api.ts'
import { count, latency, usd } from '../format.ts'
import { periodsOf, type Range } from '../ranges.ts'
import { Card } from '../ui/page.tsx'
import { BarChart } from './bar-chart.tsx'

interface Measure {
  title: string
  format(value: number): string
  least: number
  /** Stacked from the bottom. */
  parts: [label: string, color: string, value: (line: UsageLine) => number][]
}

const MEASURES: Measure[] = [
  {
    title: 'Calls',
    format: count,
    least: 4,
    parts: [
      ['ok', '--chart-main', ({ calls, errors }) => Math.max(0, calls - errors)],
      ['errors', '--chart-bad', ({ errors }) => errors],
      ['refused', '--chart-warn', ({ refusals }) => refusals],
    ],
  },
  { title: 'Spend', format: usd, least: 400, parts: [['spent', '--chart-other', (line) => line.cost_micro_usd]] },
]

const TIME_FORMATS = {
  hour: new Intl.DateTimeFormat(undefined, { timeStyle: 'short', hourCycle: 'h23' }).format,
  // The gateway sums by UTC day, as budgets do.
  day: new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric', timeZone: 'UTC' }).format,
}

export function Charts({ range, lines }: { range: Range; lines: UsageLine[] }): VNode {
  const [pointed, setPointed] = useState<number>()
  const byTime = new Map(lines.map((line) => [Date.parse(line.id as string), line]))
  const times = periodsOf(range, gatewayNow())
  const labels = times.map((time) => TIME_FORMATS[range.by](time))
  const periods = times.map((time) => byTime.get(time))
  const line = pointed === undefined ? undefined : periods[pointed]

  return (
    <div class="columns">
      {MEASURES.map(({ title, format, least, parts }) => {
        const legend = (
          <div class="legend">
            {pointed !== undefined && <strong>{labels[pointed]}</strong>}
            {parts.map(([label, color, value]) => (
              <span key={label} style={{ '--color': `var(${color})` }}>
                {pointed !== undefined && format(line ? value(line) : 0)} {label}
              </span>
            ))}
            {line && parts.length === 1 && `${latency(line.avg_latency_ms)} mean`}
          </div>
        )
        const stacks = parts.map(([, color, value]) => ({ color, values: periods.map((of) => (of ? value(of) : 0)) }))
        return (
          <Card key={title} title={title} action={legend}>
            <BarChart
              label={`${title} by ${range.by}, over the last ${range.label}`}
              labels={labels}
              stacks={stacks}
              format={format}
              least={least}
              onPoint={setPointed}
            />
          </Card>
        )
      })}
    </div>
  )
}
