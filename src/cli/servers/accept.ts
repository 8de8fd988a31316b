import { acceptDefinitions } from '../../admin/servers/accept.ts'
import { printable } from '../../wire/printable.ts'
import { NAMED } from '../flags/edit.ts'
import { readList } from '../flags/values.ts'
import { type Command, command } from '../frame/command.ts'

export const accept: Command = command({
  args: {
    ...NAMED,
    tools: { type: 'string', valueHint: 'a,b', description: 'Only these tools' },
    fingerprints: { type: 'string', valueHint: 'a,b', description: 'Only the definitions that "servers show" showed' },
  },
  async run({ args, admin, show }) {
    const input = { id: args.name, tools: readList(args.tools), fingerprints: readList(args.fingerprints) }
    show(await acceptDefinitions(await admin(), input), ({ accepted }) =>
      accepted.length > 0 ? printable(`Accepted ${accepted.join(', ')}.`) : 'There was no change to accept.',
    )
  },
})
