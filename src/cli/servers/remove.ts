import { removeServer } from '../../admin/servers/remove.ts'
import { type Command, command } from '../command.ts'
import { warn } from '../describe.ts'
import { NAMED } from '../flags/edit.ts'

export const remove: Command = command({
  args: NAMED,
  async run({ args, admin, show }) {
    const removed = await removeServer(await admin(), { id: args.name })
    warn(removed.warnings)
    show(removed, ({ name }) => `Removed ${name} and its credentials.`)
  },
})
