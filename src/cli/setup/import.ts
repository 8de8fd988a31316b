import { readClientConfig } from '../../admin/import/client-config.ts'
import { parseClientFile } from '../../admin/import/client-file.ts'
import { applyStep, type ImportRow, planImport } from '../../admin/import/import.ts'
import { planner } from '../../admin/import/plan.ts'
import { clientSettings, clientSnippet } from '../../admin/import/snippets.ts'
import { Problem } from '../../problem.ts'
import { selfCommand } from '../../sandbox/bubblewrap.ts'
import { printable } from '../../wire/printable.ts'
import { readInputFile } from '../flags/input-file.ts'
import { type Command, command } from '../frame/command.ts'
import { note, table } from '../terminal/output.ts'
import { confirmOrStop, existingStore, isInteractive, MOVE_FLAGS, runsUnconfined } from './common.ts'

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

function nextSteps(file: string, rows: ImportRow[]): string {
  const kept = rows.filter(({ status }) => status === 'skipped').map(({ entry }) => printable(entry))
  const logins = rows
    .filter(({ status }) => status === 'needs_login')
    .map(({ name }) => `sablegw servers login ${name}`)
  const servers = [...new Set(rows.flatMap(({ name }) => name ?? []))].join(',')
  return [
    '\nNext, run:',
    ...[...new Set(logins), `sablegw keys create NAME${servers && ` --servers ${servers}`}`, 'sablegw serve'].map(
      (line) => `  ${line}`,
    ),
    `Then replace the imported entries of ${file} with the one below, and give it the key.`,
    ...(kept.length > 0 ? [`These were not imported, so keep them: ${kept.join(', ')}`] : []),
    '',
  ].join('\n')
}

export const importServers: Command = command({
  args: {
    file: { type: 'positional', description: "A client's settings, in JSON or TOML" },
    ...MOVE_FLAGS,
  },
  async run({ args, home, admin, show }) {
    const config = readClientConfig(parseClientFile(args.file, readInputFile(args.file)))
    if (config.entries.length === 0)
      throw new Problem('unavailable', `${args.file} has no servers in any form that a client uses.`)
    const place = await planner(home, await existingStore({ home, admin }), args['allow-private'] === true)
    const steps = await planImport(place, config)
    const plan = steps.map(({ row }) => row)
    if (args['dry-run']) return void show({ data: plan }, ({ data }) => planTable(data))

    note(`${planTable(plan)}\n`)
    if (isInteractive() && steps.some(({ addition }) => addition)) {
      await confirmOrStop('Start or connect to these servers, to list their tools, and add them?')
    }
    const unconfined = await runsUnconfined(
      args,
      steps.flatMap(({ addition }) => addition?.placement ?? []),
    )
    const operator = await admin()
    const data: ImportRow[] = []
    for (const step of steps) {
      const row = await applyStep(operator, step, unconfined)
      if (step.addition) note(printable(`${row.entry}: ${row.status.replace('_', ' ')}. ${row.detail}`))
      data.push(row)
    }
    if (data.every(({ status }) => status === 'skipped')) {
      show({ data, config: null }, () => '')
      throw new Problem('upstream_failed', 'No server could be imported.')
    }
    note(nextSteps(args.file, data))
    const url = `${await operator.store.settings.get('public_url')}/v1/mcp`
    const connection = { name: 'sablegw', url, program: selfCommand() }
    const { name } = config.client
    show({ data, config: clientSettings(name, connection) }, () => clientSnippet(name, connection))
  },
})
