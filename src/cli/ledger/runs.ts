import { listRuns, type RunView } from '../../admin/ledger/runs.ts'
import { formatUsd } from '../../policy/money.ts'
import { type Command, command } from '../frame/command.ts'
import { note, table } from '../terminal/output.ts'
import { PAGE_FLAGS, USAGE_FILTER_FLAGS, valuesOf } from './flags.ts'

const { server: _server, tool: _tool, ...RUN_FILTER_FLAGS } = USAGE_FILTER_FLAGS

const FLAGS = {
  search: { type: 'string', valueHint: 'TEXT', description: "Only runs with this in their id, or their agent's name" },
  ...RUN_FILTER_FLAGS,
  ...PAGE_FLAGS,
} as const

const outcome = ({ status, exit_code, stopped_by }: RunView): string =>
  stopped_by ?? (exit_code === null ? (status ?? '-') : `exit ${exit_code}`)

function runTable(runs: RunView[]): string {
  const rows = runs.map((run) => [
    run.id,
    run.agent ?? '',
    run.started_at.slice(0, 19).replace('T', ' '),
    outcome(run),
    run.calls,
    run.refusals,
    formatUsd(run.cost_micro_usd),
  ])
  return table([['RUN', 'AGENT', 'STARTED (UTC)', 'OUTCOME', 'CALLS', 'REFUSALS', 'COST'], ...rows])
}

export const runs: Command = command({
  args: FLAGS,
  async run({ args, json, admin, show }) {
    const page = await listRuns(await admin(), valuesOf(FLAGS, args))
    show(page, ({ data }) => (data.length === 0 ? 'No runs.' : runTable(data)))
    if (!json && page.has_more) note(`For more, add --offset ${page.next_offset}.`)
  },
})
