import { applyStep } from '../../admin/import/apply.ts'
import { readClientConfig } from '../../admin/import/client-config.ts'
import { type ImportRow, planImport } from '../../admin/import/plan.ts'
import { replacementConfig } from '../../admin/import/replacement.ts'
import { Problem } from '../../problem.ts'
import { printable } from '../../wire/printable.ts'
import { readInputFile } from '../flags/input-file.ts'
import { type Command, command } from '../frame/command.ts'
import { note, table } from '../terminal/output.ts'

const ACTIONS: Record<ImportRow['status'], string> = {
  planned: 'add',
  added: 'added',
  needs_login: 'needs a login',
  present: 'leave',
  skipped: 'skip',
}

const planTable = (rows: ImportRow[]): string =>
  table([
    ['ENTRY', 'SERVER', 'PLAN', ''],
    ...rows.map((row) => [row.entry, row.name ?? '', ACTIONS[row.status], row.detail]),
  ])

async function confirmPlan(): Promise<void> {
  const { confirm } = await import('@clack/prompts')
  const message = 'Start or connect to these servers, to list their tools, and add them?'
  if ((await confirm({ message, output: process.stderr })) !== true)
    throw new Problem('unavailable', 'Cancelled; nothing was changed.')
}

function nextSteps(file: string, rows: ImportRow[]): string {
  const kept = rows.filter(({ status }) => status === 'skipped').map(({ entry }) => printable(entry))
  const logins = rows
    .filter(({ status }) => status === 'needs_login')
    .map(({ name }) => `sablegw servers login ${name}`)
  return [
    '\nNext, run:',
    ...[...new Set(logins), 'sablegw keys create NAME', 'sablegw serve'].map((line) => `  ${line}`),
    `Then replace the imported entries of ${file} with the one below, and give it the key.`,
    ...(kept.length > 0 ? [`These were not imported, so keep them: ${kept.join(', ')}`] : []),
    '',
  ].join('\n')
}

export const importServers: Command = command({
  args: {
    file: { type: 'positional', description: 'A configuration of Claude Desktop, Claude Code, Cursor or VS Code' },
    'dry-run': { type: 'boolean', description: 'Show the plan, and run and change nothing' },
    'allow-private': { type: 'boolean', description: 'Also take host names that resolve to private addresses' },
  },
  async run({ args, admin, show }) {
    const config = readClientConfig(args.file, readInputFile(args.file))
    const operator = await admin()
    const steps = await planImport(operator, config, args['allow-private'] === true)
    const plan = steps.map(({ row }) => row)
    if (args['dry-run']) return void show({ data: plan }, ({ data }) => planTable(data))

    note(`${planTable(plan)}\n`)
    if (process.stdin.isTTY && process.stderr.isTTY && steps.some(({ addition }) => addition)) await confirmPlan()
    const data: ImportRow[] = []
    for (const step of steps) {
      const row = await applyStep(operator, step)
      if (step.addition) note(printable(`${row.entry}: ${row.status.replace('_', ' ')}. ${row.detail}`))
      data.push(row)
    }
    if (data.every(({ status }) => status === 'skipped')) {
      show({ data, config: null }, () => '')
      throw new Problem('upstream_failed', 'No server could be imported.')
    }
    note(nextSteps(args.file, data))
    const replacement = replacementConfig(config.client, `${await operator.store.settings.get('public_url')}/v1/mcp`)
    show({ data, config: replacement }, () => JSON.stringify(replacement, null, 2))
  },
})
