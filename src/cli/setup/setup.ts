import { CLIENTS } from '../../admin/import/client-config.ts'
import type { Client } from '../../admin/import/clients/client.ts'
import { planner } from '../../admin/import/plan.ts'
import { showKey } from '../../admin/keys/operations.ts'
import type { Admin } from '../../admin/operation.ts'
import { allHistories } from '../../admin/setup/history.ts'
import { planSetup, type SetupRow } from '../../admin/setup/plan.ts'
import { runSetup } from '../../admin/setup/setup.ts'
import { undoFile } from '../../admin/setup/undo.ts'
import { runningGateways } from '../../admin/status.ts'
import { nearestName } from '../../nearest-name.ts'
import { Problem } from '../../problem.ts'
import { selfCommand } from '../../sandbox/bubblewrap.ts'
import type { Store } from '../../store/store.ts'
import { printable } from '../../wire/printable.ts'
import { type Command, command, type Invocation, UsageError } from '../frame/command.ts'
import { installService } from '../service/install.ts'
import { note, table } from '../terminal/output.ts'
import { agrees, confirmOrStop, existingStore, isInteractive, MOVE_FLAGS, runsUnconfined } from './common.ts'
import { checkThroughGateway } from './trial-gateway.ts'

const NAMES = CLIENTS.map(({ name }) => name)

const args = {
  client: { type: 'string', multiple: true, valueHint: 'NAME', description: `Only this one: ${NAMES.join(', ')}` },
  ...MOVE_FLAGS,
  yes: { type: 'boolean', alias: 'y', description: 'Go ahead without asking' },
  undo: { type: 'boolean', description: "Put the clients' files back, and revoke their keys" },
  search: { type: 'boolean', description: 'Give the clients tool search in place of the whole listing' },
} as const

type Setup = Invocation<typeof args>

const ACTIONS: Record<SetupRow['status'], string> = {
  planned: 'move',
  moved: 'moved',
  needs_login: 'needs a login',
  stays: 'stays',
}

/** These keep some switches in a database of their own. */
const HAS_UNREAD_SWITCHES = ['claude-desktop', 'cursor', 'vscode']

function chosenClients(typed: string[] | undefined): Client[] {
  const names = typed?.flatMap((list) => list.split(','))
  const unknown = names?.find((name) => !(NAMES as string[]).includes(name))
  if (unknown === undefined) return CLIENTS.filter(({ name }) => names?.includes(name) ?? true)
  const meant = nearestName(unknown, NAMES)
  throw new UsageError(`--client takes one of ${NAMES.join(', ')}${meant ? ` (did you mean ${meant}?)` : ''}`)
}

function describeRows(rows: SetupRow[]): string {
  const heading = ({ client, file, project }: SetupRow): string =>
    printable(`${client}: ${file}${project ? `, for ${project}` : ''}`)
  const sections = [...new Set(rows.map(heading))].map((title) => {
    const own = rows.filter((row) => heading(row) === title)
    const named = ({ entry, name }: SetupRow): string =>
      `${entry ?? '(all)'}${name && name !== entry ? ` (as ${name})` : ''}`
    return `${title}\n${table(own.map((row) => ['', named(row), ACTIONS[row.status], row.status === 'moved' ? '' : row.detail]))}`
  })
  return sections.join('\n\n') || 'No client has a server to move. "sablegw servers add" registers one.'
}

async function confirm({ args }: Setup, question: string): Promise<void> {
  if (args.yes) return
  if (!isInteractive()) throw new UsageError('There is no terminal to ask on, so give --yes to go ahead')
  await confirmOrStop(question)
}

async function undo(setup: Setup, clients: Client[]): Promise<number> {
  const store = await existingStore(setup)
  const histories = (store ? await allHistories(store) : []).filter(({ client }) =>
    clients.some(({ name }) => name === client),
  )
  const data = histories.map(({ client, path }) => ({
    client,
    file: path,
    status: 'planned',
    detail: 'will be put back',
  }))
  for (const [index, history] of setup.args['dry-run'] ? [] : histories.entries()) {
    const outcome = await undoFile(await setup.admin(), history).then(
      (isExact) => ({
        status: 'restored',
        detail: isExact ? 'is as it was' : 'has its entries back, and keeps its later changes',
      }),
      (error) => {
        if (!(error instanceof Problem)) throw error
        return { status: 'failed', detail: `was not put back. ${error.message}` }
      },
    )
    Object.assign(data[index] as object, outcome)
  }
  setup.show({ data }, () => table(data.map(({ file, detail }) => [file, detail])) || 'There is nothing to undo.')
  if (data.some(({ status }) => status === 'restored'))
    note('\nTheir keys are revoked. The servers stay in the gateway; "sablegw servers remove" takes one out.')
  return data.some(({ status }) => status === 'failed') ? 1 : 0
}

async function hasGates(admin: Admin, keyNames: string[]): Promise<boolean> {
  const keys = await Promise.all(keyNames.map((id) => showKey(admin, { id })))
  return keys.some(({ require_approval_for }) => require_approval_for.length > 0)
}

async function offerService(setup: Setup, store: Store): Promise<void> {
  if ((await runningGateways(store)).length > 0) return
  if (!setup.args.yes && (await agrees('The clients now need the gateway. Start it, and again at each login?'))) {
    const installed = await installService(store, []).catch((error: Error) => note(printable(error.message)))
    if (installed) return note(`Started the gateway, by ${installed.file}.`)
  }
  note(
    'The clients now need the gateway: "sablegw service install" starts it at each login, "sablegw serve" in this terminal.',
  )
}

export const setup: Command = command({
  args,
  async run(setup) {
    const { args, show } = setup
    const clients = chosenClients(args.client)
    if (args.undo) return undo(setup, clients)
    const store = await existingStore(setup)
    const { files, rows } = await planSetup(
      store,
      clients,
      await planner(setup.home, store, args['allow-private'] === true),
    )
    const placements = files.flatMap(({ candidates }) => candidates.map(({ placement }) => placement))
    const unread = new Set(
      rows.flatMap(({ client, status }) =>
        status === 'planned' && HAS_UNREAD_SWITCHES.includes(client) ? client : [],
      ),
    )
    if (unread.size > 0) {
      note(
        `Switches set by a click in ${[...unread].join(', ')} are not in its files. Remove a server that you turned off there, or turn its tools off again afterwards.\n`,
      )
    }
    if (args['dry-run'] || (placements.length === 0 && !store))
      return void show({ data: rows }, ({ data }) => describeRows(data))

    if (placements.length > 0) {
      note(`${describeRows(rows)}\n`)
      await confirm(setup, 'Start or connect to these servers, and move those that answer?')
    }
    const unconfined = await runsUnconfined(args, placements)
    const admin = await setup.admin()
    const publicUrl = await admin.store.settings.get('public_url')
    const outcome = await runSetup(admin, files, {
      url: `${publicUrl}/v1/mcp${args.search ? '/search' : ''}`,
      program: selfCommand(),
      unconfined,
      check: (secret, serverId) => checkThroughGateway(admin.store, secret, serverId),
      onProgress: (line) => note(printable(line)),
    })
    if (placements.length > 0) note('')
    show({ data: rows, ...outcome }, ({ data }) => describeRows(data))
    for (const warning of outcome.warnings) note(`Warning: ${printable(warning)}`)
    if (outcome.files.length === 0) return
    const names = outcome.files.flatMap(({ keys }) => keys)
    note(`\nThe clients' keys: ${names.join(', ')}. They have no budget until "sablegw keys edit NAME --budget 5/day".`)
    if (await hasGates(admin, names))
      note('Calls that a client asked about now also wait in "sablegw approvals watch", or in the portal.')
    note('Restart the clients. "sablegw setup --undo" puts their files back.')
    await offerService(setup, admin.store)
  },
})
