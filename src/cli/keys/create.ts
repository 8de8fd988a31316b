import { createKey } from '../../admin/keys/operations.ts'
import { type Command, command } from '../frame/command.ts'
import { allowlist, budget, warned } from '../rules/describe.ts'
import { readRules } from '../rules/flags.ts'
import { connectionHelp } from '../setup/connection-help.ts'
import { note } from '../terminal/output.ts'
import { KEY_FLAGS, NEW_KEY_FLAGS, readKeyFlags } from './flags.ts'

export const create: Command = command({
  args: {
    name: { type: 'positional', description: 'A name for it' },
    ...NEW_KEY_FLAGS,
    ...KEY_FLAGS,
  },
  async run({ args, json, admin, show }) {
    const input = {
      name: args.name,
      mandate_id: args.mandate,
      owner: args.owner,
      ...readKeyFlags(args),
      ...readRules(args),
    }
    const created = warned(await createKey(await admin(), input))
    show(created, ({ key }) => key)
    const servers = created.server_names
      ? `Its servers: ${allowlist(created.server_names)}.`
      : 'It may use all servers, those added later too; --servers limits that.'
    note(`Created the key "${created.name}" (${created.id}), which is shown only now. Its budget: ${budget(created)}.`)
    note(servers)
    if (json) return
    const url = `${await (await admin()).store.settings.get('public_url')}/v1/mcp`
    // When the key is being captured, standard error may well be a log.
    const key = process.stdout.isTTY ? created.key : undefined
    const steps = `${key ? '' : 'put it in SABLE_API_KEY, '}start "sablegw serve" and run`
    note(`\nNext, ${steps}:\n\n${connectionHelp({ name: 'sablegw', url, key })}`)
  },
})
