import type { VNode } from 'preact'
import type { ServerView } from '../../admin/servers/view.ts'
import { formatUsd } from '../../policy/money.ts'
import { useMe } from '../me.ts'
import { Button } from '../ui/button.tsx'
import { useDialog } from '../ui/dialog.tsx'
import { Message } from '../ui/notice.tsx'
import { Empty, Loaded, Page } from '../ui/page.tsx'
import { toolCount } from '../ui/rules.tsx'
import { type Column, Table } from '../ui/table.tsx'
import { Name, NameLink } from '../ui/text.tsx'
import { useList } from '../use-query.ts'
import { AddServer } from './server-forms.tsx'
import { addressOf, ServerStanding } from './standing.tsx'

const COLUMNS: Column<ServerView>[] = [
  {
    label: 'Server',
    cell: (server) => (
      <>
        <NameLink page="servers" id={server.id} name={server.name} />
        <small>
          {server.enabled && server.health?.problem ? (
            <Message of={server.health.problem} />
          ) : (
            <Name of={addressOf(server)} />
          )}
        </small>
      </>
    ),
  },
  { label: 'Permits', class: 'medium wide-only', cell: toolCount },
  { label: 'Per call', class: 'medium wide-only', cell: (server) => formatUsd(server.price_micro_usd_per_call) },
  { label: 'Status', class: 'medium', cell: (server) => <ServerStanding server={server} /> },
]

export function ServersPage(): VNode {
  const servers = useList<ServerView>('mcp-servers', 10_000)
  const [dialog, show] = useDialog()
  const add = useMe().isAdmin && (
    <Button
      label="Add server"
      icon="plus"
      kind="primary"
      onClick={() => show((close) => <AddServer onClose={close} />)}
    />
  )
  return (
    <Page
      title="Servers"
      about="The MCP servers that agents reach through this gateway."
      actions={servers.data?.[0] && add}
    >
      <Loaded query={servers}>
        {(rows) =>
          rows.length === 0 ? (
            <Empty icon="server" title="Add your first server" action={add}>
              Give the gateway a server’s URL and its credential, then tick the tools that agents may call. Agents never
              see the credential.
            </Empty>
          ) : (
            <div class="card">
              <Table columns={COLUMNS} rows={rows} idOf={({ id }) => id} />
            </div>
          )
        }
      </Loaded>
      {dialog}
    </Page>
  )
}
