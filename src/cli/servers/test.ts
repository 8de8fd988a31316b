import { testServer } from '../../admin/servers/test.ts'
import { NAMED } from '../flags/edit.ts'
import { type Command, command } from '../frame/command.ts'
import { allowlist, facts, warn } from '../rules/describe.ts'
import { FOR_FLAG } from './flags.ts'

export const test: Command = command({
  args: { ...NAMED, ...FOR_FLAG },
  async run({ args, admin, show }) {
    const result = await testServer(await admin(), { id: args.name, person: args.for })
    warn(result.warnings)
    show(result, ({ tools, permitted, missing }) =>
      facts([
        ['tools', allowlist(tools)],
        ['permitted', allowlist(permitted)],
        ['missing', missing.join(', ')],
      ]),
    )
  },
})
