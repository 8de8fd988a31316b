import { editServer } from '../../admin/servers/edit.ts'
import { NAMED } from '../flags/edit.ts'
import { type Command, command } from '../frame/command.ts'

const switchTo = (enabled: boolean): Command =>
  command({
    args: NAMED,
    async run({ args, admin, show }) {
      const server = await editServer(await admin(), { id: args.name, enabled })
      show(server, ({ name }) => `${enabled ? 'Enabled' : 'Disabled'} ${name}.`)
    },
  })

export const enable: Command = switchTo(true)
export const disable: Command = switchTo(false)
