import { showServer, type ToolChange } from '../../admin/servers/show.ts'
import { printable } from '../../wire/printable.ts'
import { NAMED } from '../flags/edit.ts'
import { type Command, command } from '../frame/command.ts'
import { note } from '../terminal/output.ts'
import { describeServer } from './describe.ts'
import { describeLabels } from './labels.ts'

function describeChange({ tool, accepted_fp, diff }: ToolChange): string {
  return [`The tool ${printable(tool)} ${accepted_fp === null ? 'is new' : 'has changed'}:`, ...diff].join('\n')
}

export const show: Command = command({
  args: NAMED,
  async run({ args, json, admin, show }) {
    const server = await showServer(await admin(), { id: args.name })
    show(server, ({ changes, tool_notes, accounts }) => {
      const connected = accounts.map(({ person_name, kind }) => `${person_name} (${kind})`).join(', ')
      const notes = tool_notes.map(({ tool, note }) => printable(`On the one URL, ${tool}: ${note}`)).join('\n')
      return [
        describeServer(server, [['accounts', connected]]),
        describeLabels(server),
        notes,
        ...changes.map(describeChange),
      ]
        .filter(Boolean)
        .join('\n\n')
    })
    if (json || server.changes.length === 0) return
    const reviewed = server.changes.map(({ seen_fp }) => seen_fp).join(',')
    note(`\nTo accept exactly these definitions:\n  sablegw servers accept ${server.name} --fingerprints ${reviewed}`)
  },
})
