import { setTimeout as sleep } from 'node:timers/promises'
import { type ServerLogView, viewServerLog } from '../../admin/servers/logs.ts'
import { NAMED } from '../flags/edit.ts'
import { type Command, command } from '../frame/command.ts'
import { warn } from '../rules/describe.ts'
import { note, print } from '../terminal/output.ts'

const POLL_MS = 300

/** The gateway's own lines are marked ahead of the text, so that a server cannot imitate them. */
const describe = ({ at, pid, source, text }: ServerLogView['lines'][number], node: string): string =>
  `${at} ${node}${pid ?? '-'} ${source === 'gateway' ? '*' : '|'} ${text}`

export const logs: Command = command({
  args: { ...NAMED, follow: { type: 'boolean', alias: 'f', description: 'Keep printing lines as they come' } },
  async run({ args, json, admin, show }) {
    const opened = await admin()
    const processes = await opened.store.presence.list()
    const hasSeveralNodes = new Set(processes.map(({ node_id }) => node_id)).size > 1
    const forPeople = ({ lines }: ServerLogView): string =>
      lines.map((line) => describe(line, hasSeveralNodes ? `${line.node_id} ` : '')).join('\n')

    let log = await viewServerLog(opened, { id: args.name })
    if (log.lines.length === 0) {
      const cause =
        processes.length > 0 ? 'It has not been started' : 'No gateway is running, and logs are kept only in memory'
      note(`${cause}. "sablegw servers test ${args.name}" starts it and shows why it fails, if it does.`)
    }
    if (!args.follow) {
      warn(log.warnings)
      return show(log, forPeople)
    }
    for (;;) {
      warn(log.warnings)
      if (log.lines.length > 0) print(json ? log.lines.map((line) => JSON.stringify(line)).join('\n') : forPeople(log))
      await sleep(POLL_MS)
      log = await viewServerLog(opened, { id: args.name, cursor: log.cursor })
    }
  },
})
