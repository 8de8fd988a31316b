import { removeServer } from '../../admin/servers/remove.ts'
import { NAMED } from '../flags/edit.ts'
import { type Command, command } from '../frame/command.ts'
import { warn } from '../rules/describe.ts'

export const remove: Command = command({
  args: NAMED,
  async run({ args, admin, show }) {
    const removed = await removeServer(await admin(), { id: args.name })
    warn(removed.warnings)
    show(removed, ({ name }) => `Removed ${name} and its credentials.`)
  },
})
