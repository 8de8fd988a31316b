import { usage as sumUsage, type UsageFigures, type UsageLine } from '../../admin/ledger/usage.ts'
import { formatUsd } from '../../policy/money.ts'
import { printable } from '../../wire/printable.ts'
import { type Command, command, UsageError } from '../frame/command.ts'
import { table } from '../terminal/output.ts'
import { USAGE_FILTER_FLAGS, valuesOf } from './flags.ts'

const BAR_WIDTH = 20
const CSV_COLUMNS = ['id', 'name', 'calls', 'errors', 'refusals', 'cost_micro_usd', 'avg_latency_ms'] as const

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

/**
 * Agents choose tool names and run ids, and a spreadsheet would run one that looks like a formula. Where the list
 * separator is a semicolon, a cell may also start after one.
 */
function csvCell(value: string | number | null): string {
  if (typeof value !== 'string') return String(value ?? '')
  const text = printable(value).replace(/(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'")
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text
}

function usageCsv({ data }: Report): string {
  return [CSV_COLUMNS, ...data.map((line) => CSV_COLUMNS.map((column) => csvCell(line[column])))].join('\n')
}

export const usage: Command = command({
  args: {
    by: { type: 'string', valueHint: 'GROUP', description: 'key (the default), server, tool, run, day or hour' },
    ...USAGE_FILTER_FLAGS,
    csv: { type: 'boolean', description: 'Print the rows as CSV' },
  },
  async run({ args, json, admin, show }) {
    if (args.csv && json) throw new UsageError('--csv and --json exclude each other')
    const input = { by: args.by as Report['by'], ...valuesOf(USAGE_FILTER_FLAGS, args) }
    show(await sumUsage(await admin(), input), args.csv ? usageCsv : usageTable)
  },
})
