import type { Admin } from '../../admin/operation.ts'
import { type ServerDetails, showServer } from '../../admin/servers/show.ts'
import type { ServerView } from '../../admin/servers/view.ts'
import { FLOW_LABELS } from '../../policy/flow.ts'
import { allowlist, type Fact, facts } from '../rules/describe.ts'
import { note } from '../terminal/output.ts'

type Labelled = Partial<Pick<ServerView, 'private_tools' | 'untrusted_tools' | 'outbound_tools'>>

/** Which permitted tools have each label. Empty while the server has the default labels, or no listing. */
export function describeLabels(server: ServerDetails): string {
  const permitted = server.definitions.filter((tool) => tool.permitted)
  if (permitted.length === 0 || FLOW_LABELS.every((label) => server[`${label}_tools`] === null)) return ''
  const rows = FLOW_LABELS.map((label): Fact => {
    const names = permitted.filter(({ labels }) => labels.includes(label)).map(({ name }) => name)
    return [`  ${label}`, allowlist(names)]
  })
  return `For keys with --flow, its permitted tools are:\n${facts(rows)}`
}

/** After a command that set labels, shows what they come to. */
export async function noteLabels(admin: Admin, id: string, input: Labelled): Promise<void> {
  if (FLOW_LABELS.every((label) => input[`${label}_tools`] === undefined)) return
  const text = describeLabels(await showServer(admin, { id }))
  if (text) note(`\n${text}`)
}
