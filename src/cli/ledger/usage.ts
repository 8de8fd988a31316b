import { usage as sumUsage, type UsageFigures, type UsageLine } from '../../admin/ledger/usage.ts'
import { formatUsd } from '../../policy/money.ts'
import { type Command, command } from '../frame/command.ts'
import { note, table } from '../terminal/output.ts'
import { CSV_FLAG, csv, refuseCsvWithJson } from './csv.ts'
import { PAGE_FLAGS, USAGE_FILTER_FLAGS, valuesOf } from './flags.ts'

const BAR_WIDTH = 20
const CSV_COLUMNS = ['id', 'name', 'calls', 'errors', 'refusals', 'cost_micro_usd', 'avg_latency_ms']

type Report = Awaited<ReturnType<typeof sumUsage>>

function usageTable({ by, data, total }: Report): string {
  if (data.length === 0) return 'No calls.'
  const highest = data.reduce((most, { cost_micro_usd }) => Math.max(most, cost_micro_usd), 1)
  const cells = ({ calls, errors, refusals, avg_latency_ms, cost_micro_usd }: UsageFigures): (string | number)[] => [
    calls,
    errors,
    refusals,
    avg_latency_ms === null ? '-' : `${avg_latency_ms} ms`,
    formatUsd(cost_micro_usd),
  ]
  const bar = (line: UsageLine): string => '█'.repeat(Math.ceil((BAR_WIDTH * line.cost_micro_usd) / highest))
  return table([
    [by.toUpperCase(), 'CALLS', 'ERRORS', 'REFUSALS', 'LATENCY', 'COST'],
    ...data.map((line) => [line.name ?? '(none)', ...cells(line), bar(line)]),
    ['Total', ...cells(total)],
  ])
}

const FLAGS = { ...USAGE_FILTER_FLAGS, ...PAGE_FLAGS }

export const usage: Command = command({
  args: {
    by: {
      type: 'string',
      valueHint: 'GROUP',
      description: 'key (the default), server, tool, server-tool, run, person, day or hour',
    },
    sort: { type: 'string', valueHint: 'FIGURE', description: 'cost or calls, highest first' },
    ...FLAGS,
    csv: CSV_FLAG,
  },
  async run({ args, json, admin, show }) {
    refuseCsvWithJson(args.csv, json)
    const input = { by: args.by as Report['by'], sort: args.sort as 'cost', ...valuesOf(FLAGS, args) }
    const report = await sumUsage(await admin(), input)
    show(report, args.csv ? ({ data }) => csv(CSV_COLUMNS, data) : usageTable)
    if (!json && report.has_more) note(`For more, add --offset ${report.next_offset}.`)
  },
})
