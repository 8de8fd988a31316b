import { type AccountView, removeAccount, setAccount } from '../../admin/servers/accounts.ts'
import { editServer } from '../../admin/servers/edit.ts'
import { editFlags, readEdit } from '../flags/edit.ts'
import { readList } from '../flags/values.ts'
import { type Command, command, UsageError } from '../frame/command.ts'
import { warned } from '../rules/describe.ts'
import { ALLOWLIST_EDIT_FLAGS, RULE_DEFAULTS, readRuleEdits } from '../rules/flags.ts'
import { describeServer } from './describe.ts'
import { FOR_FLAG, readServerFlags, SERVER_FLAGS } from './flags.ts'
import { noteLabels } from './labels.ts'

const DEFAULTS = {
  ...RULE_DEFAULTS,
  'auth-header': { auth_header: null },
  ca: { ca: null },
  mount: { mounts: null },
  'allow-host': { allowed_hosts: null },
  private: { private_tools: null },
  untrusted: { untrusted_tools: null },
  outbound: { outbound_tools: null },
  meter: { meters: null },
}

type Entries<T> = Record<string, T | null> | undefined

function withRemovals<T>(entries: Entries<T> | null, names: string | undefined): Entries<T> {
  const removals = readList(names)?.map((name) => [name, null])
  return removals ? { ...Object.fromEntries(removals), ...entries } : (entries ?? undefined)
}

const describeAccount = ({ person_name, server_name, connected }: AccountView): string =>
  `${person_name} has ${connected ? 'an' : 'no'} account on ${server_name} now.`

export const edit: Command = command({
  args: {
    ...editFlags(DEFAULTS),
    url: { type: 'string', valueHint: 'URL', description: 'A new URL; another origin drops the credentials' },
    ...SERVER_FLAGS,
    ...ALLOWLIST_EDIT_FLAGS,
    ...FOR_FLAG,
    disconnect: { type: 'boolean', description: "With --for, destroy that person's token and login" },
    'unset-header': { type: 'string', valueHint: 'a,b', description: 'Headers to take away' },
    'unset-env': { type: 'string', valueHint: 'a,b', description: 'Variables to take away' },
    'unset-tool-price': { type: 'string', valueHint: 'a,b', description: "Tools that go back to the server's price" },
  },
  takesRest: true,
  async run({ args, rest, admin, show }) {
    if (args.disconnect) {
      if (args.for === undefined) throw new UsageError('--disconnect needs --for PERSON')
      return show(warned(await removeAccount(await admin(), { id: args.name, person: args.for })), describeAccount)
    }
    const flags = await readServerFlags(args, rest)
    const input = readEdit(args, DEFAULTS, {
      url: args.url,
      ...readRuleEdits(args),
      ...flags,
      headers: withRemovals(flags.headers, args['unset-header']),
      env: withRemovals(flags.env, args['unset-env']),
      tool_prices: withRemovals(flags.tool_prices, args['unset-tool-price']),
    })
    if (args.for !== undefined) {
      const { id, auth_header, headers, env, per_person, ...others } = input
      if (Object.keys(others).length > 0) {
        throw new UsageError(
          "--for sets only that person's token, headers or variables; change the rest in another command",
        )
      }
      if (per_person) await editServer(await admin(), { id, per_person })
      const account = await setAccount(await admin(), { id, person: args.for, auth_header, headers, env })
      return show(warned(account), describeAccount)
    }
    const server = warned(await editServer(await admin(), input))
    show(server, describeServer)
    await noteLabels(await admin(), server.id, input)
  },
})
