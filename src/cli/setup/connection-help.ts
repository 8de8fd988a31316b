import {
  CLIENT_FORMS,
  type ClientName,
  type Connection,
  claudeAddLine,
  clientSnippet,
} from '../../admin/import/snippets.ts'
import { selfCommand } from '../../sandbox/bubblewrap.ts'

/** How each client is pointed at a URL: a command for Claude Code, and for the others what goes in their file. */
export function connectionHelp(connection: Connection): string {
  const others = (Object.keys(CLIENT_FORMS) as ClientName[]).slice(1).map((client) => {
    const { title, file } = CLIENT_FORMS[client]
    const snippet = clientSnippet(client, { ...connection, program: selfCommand() }, 0)
    return `  ${title}, in ${file}:\n${snippet.replace(/^/gm, '    ')}`
  })
  return `  ${claudeAddLine(connection)}\n\nor, for another client:\n\n${others.join('\n')}`
}
