import type { Admin } from '../../admin/operation.ts'
import { addServer } from '../../admin/servers/add.ts'
import { editServer } from '../../admin/servers/edit.ts'
import type { TriedServerView } from '../../admin/servers/findings.ts'
import { showServer } from '../../admin/servers/show.ts'
import { type Command, command, UsageError } from '../frame/command.ts'
import { warn, warned } from '../rules/describe.ts'
import { readRules } from '../rules/flags.ts'
import { connectionHelp } from '../setup/connection-help.ts'
import { note } from '../terminal/output.ts'
import { askUnconfined } from './ask-unconfined.ts'
import { describeServer } from './describe.ts'
import { readServerFlags, SERVER_FLAGS } from './flags.ts'
import { noteLabels } from './labels.ts'

/** The server is saved with no tool permitted, so it is safe however the choice ends. */
async function withPickedTools(admin: Admin, server: TriedServerView): Promise<TriedServerView> {
  const { definitions } = await showServer(admin, { id: server.id })
  const choice = definitions.length > 0 ? await (await import('./pick-tools.ts')).pickTools(definitions) : undefined
  if (choice) {
    const { asksFirst, ...permitted } = choice
    const require_approval_for = [...server.require_approval_for, ...(asksFirst ? ['@destructive'] : [])]
    return warned(await editServer(admin, { id: server.id, ...permitted, require_approval_for }))
  }
  warn([`No tool is permitted yet; run: sablegw servers edit ${server.name} --tools a,b`])
  return server
}

export const add: Command = command({
  args: {
    name: { type: 'positional', description: 'Lower-case letters, digits, "-" and "_"' },
    url: { type: 'positional', required: false, description: "The server's URL; or give a command after --" },
    ...SERVER_FLAGS,
  },
  takesRest: true,
  async run({ args, rest, json, admin, show }) {
    if (args.name.includes('://')) throw new UsageError('Give the name first: sablegw servers add NAME URL')
    if ((args.url === undefined) === (rest.length === 0)) throw new UsageError('Give a URL, or else a command after --')
    const mustPick = args.tools === undefined && !args['all-tools']
    if (mustPick && !(process.stdin.isTTY && process.stderr.isTTY)) {
      throw new UsageError(
        'Say which tools agents may call, with --tools a,b or --all-tools; --tools @read-only permits those that only read',
      )
    }
    const input = { name: args.name, url: args.url, ...readRules(args), ...(await readServerFlags(args, rest)) }
    const needsConfining = input.command && input.unconfined === undefined && !input.sandbox
    if (needsConfining && (await askUnconfined([input.name]))) input.unconfined = true
    const added = await addServer(await admin(), mustPick ? { ...input, allowed_tools: [] } : input)
    warn(added.warnings)
    const server = mustPick ? await withPickedTools(await admin(), added) : added
    show(server, describeServer)
    await noteLabels(await admin(), server.id, input)
    if (json) return
    const help = connectionHelp({ name: server.name, url: server.proxy_url })
    note(
      `\nNext, put a key from "sablegw keys create NAME" in SABLE_API_KEY, start "sablegw serve", and run:\n\n${help}`,
    )
  },
})
