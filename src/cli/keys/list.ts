import { listKeys } from '../../admin/keys/list.ts'
import { formatUsd } from '../../policy/money.ts'
import { type Command, command } from '../frame/command.ts'
import { briefAllowlist, budget, listing, standing } from '../rules/describe.ts'

export const list: Command = command({
  args: {
    all: { type: 'boolean', description: 'Also delegated keys and keys of runs that are no longer active' },
    search: { type: 'string', valueHint: 'TEXT', description: 'Only keys with this in their name' },
    owner: { type: 'string', valueHint: 'PERSON', description: "Only this person's keys" },
  },
  async run({ args, admin, show }) {
    show(await listKeys(await admin(), { all: args.all, search: args.search, owner: args.owner }), ({ data }) =>
      listing(
        ['NAME', 'ID', 'STATUS', 'SPENT', 'BUDGET', 'SERVERS', 'TOOLS', 'UNDER'],
        data.map((key) => [
          key.name,
          key.id,
          standing(key),
          formatUsd(key.spent_micro_usd),
          budget(key),
          briefAllowlist(key.server_names),
          briefAllowlist(key.allowed_tools),
          key.parent_id ?? key.mandate_name ?? '',
        ]),
        'There are no keys yet; make one with "sablegw keys create NAME".',
      ),
    )
  },
})
