import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { ServerDetails } from '../../admin/servers/show.ts'
import type { TestResult, TriedServerView } from '../../admin/servers/test.ts'
import { formatUsd } from '../../policy/money.ts'
import { type ApiFailure, request, send } from '../api.ts'
import { counted, longTime, shortTime } from '../format.ts'
import { useMe } from '../me.ts'
import { goTo, linkTo } from '../route.ts'
import { Button } from '../ui/button.tsx'
import { Connect } from '../ui/connect.tsx'
import { useDialog } from '../ui/dialog.tsx'
import { Confirm } from '../ui/form-dialog.tsx'
import { Failure, Message, Notice, Warnings } from '../ui/notice.tsx'
import { Card, Page, type PageLink, PendingPage } from '../ui/page.tsx'
import { ruleFacts } from '../ui/rules.tsx'
import { Chips, type Fact, Facts, Name } from '../ui/text.tsx'
import { useAction } from '../use-action.ts'
import { useQuery } from '../use-query.ts'
import { Changes } from './changes.tsx'
import { LoginForm } from './login.tsx'
import { EditServer } from './server-forms.tsx'
import { ServerLog } from './server-log.tsx'
import { addressOf, ServerStanding } from './standing.tsx'
import { ToolPicker } from './tool-picker.tsx'

const BACK: PageLink = ['servers', 'Servers']

export function ServerPage({ id }: { id: string }): VNode {
  const { data, error } = useQuery<ServerDetails>(`mcp-servers/${encodeURIComponent(id)}`, 10_000)
  return data ? <Server server={data} error={error} /> : <PendingPage title="Server" back={BACK} error={error} />
}

function serverFacts(server: ServerDetails): Fact[] {
  const sealed = [...server.header_names, ...server.env_names]
  const prices = Object.entries(server.tool_prices).map(([tool, price]) => `${tool} ${formatUsd(price)}`)
  const meters = Object.entries(server.meters).map(([path, price]) => `${path} × $${price}`)
  const reach = server.sandbox ? [...server.mounts, ...server.allowed_hosts] : undefined
  return [
    ['Price per call', formatUsd(server.price_micro_usd_per_call)],
    ['Other prices', prices.length + meters.length > 0 && <Chips names={[...prices, ...meters]} />],
    ['Timeout', `${server.timeout_ms / 1000} s`],
    ['Changed tools', server.pin ? 'Refused until accepted' : 'Reported, but not refused'],
    ['Sealed', sealed.length > 0 && <Chips names={sealed} />],
    ['Account', server.per_person ? 'Each person’s own' : server.has_login && 'Logged in with OAuth'],
    [
      'Connected',
      server.accounts.length > 0 && <Chips names={server.accounts.map(({ person_name }) => person_name)} />,
    ],
    ['Sandbox', reach && (reach.length > 0 ? <Chips names={reach} /> : 'Only its own code')],
    ['Confinement', server.unconfined && 'None: it can read the gateway’s home'],
    ['Process', server.shared && 'One for all keys'],
    ...ruleFacts(server).filter(([label]) => label !== 'Tools' && label !== 'Need approval'),
    ['Added', longTime(server.created_at)],
  ]
}

function Server({ server, error }: { server: ServerDetails; error?: Error }): VNode {
  const path = `mcp-servers/${server.id}`
  const { isAdmin, person } = useMe()
  const [tested, setTested] = useState<TestResult>()
  const [saved, setSaved] = useState<TriedServerView>()
  const [dialog, show] = useDialog()
  const testing = useAction(server.version)
  const switching = useAction(server.version)
  const problem = server.health?.problem
  const test = (): Promise<void> => testing.run(async () => setTested(await send('POST', `${path}/test`)))

  // Stopping a server is right whatever has changed meanwhile. Starting one is not.
  const disable = (): Promise<unknown> => send('PATCH', path, { enabled: false })
  const enable = (): Promise<unknown> => send('PATCH', path, { enabled: true }, server)
  const edit = (close: () => void): VNode => <EditServer server={server} onSaved={setSaved} onClose={close} />
  // Not `send`, after which this page would ask for the server that is gone.
  const remove = (close: () => void): VNode => (
    <Confirm
      title={`Remove ${server.name}?`}
      verb="Remove"
      work={() => request('DELETE', path)}
      onDone={() => goTo('servers')}
      onClose={close}
    >
      Agents lose it at once, and its credentials are destroyed. Its receipts stay in the ledger.
    </Confirm>
  )
  const offersLogin =
    server.transport === 'http' &&
    (server.per_person ? person : problem || server.has_login || server.header_names.length === 0)
  const actions = isAdmin && (
    <>
      <Button label="Test" action={testing} onClick={test} />
      {offersLogin && (
        <Button label="Log in" onClick={() => show((close) => <LoginForm server={server} onClose={close} />)} />
      )}
      <Button label="Edit" onClick={() => show(edit)} />
      <Button
        label={server.enabled ? 'Disable' : 'Enable'}
        action={switching}
        meaning={server.enabled}
        onClick={() => switching.run(server.enabled ? disable : enable)}
      />
      <Button label="Remove" kind="danger" onClick={() => show(remove)} />
    </>
  )
  // What a test finds wrong with the server is its health, which is shown as it is now.
  const testError = (testing.error as ApiFailure | undefined)?.status === 502 ? undefined : testing.error
  const warnings =
    saved?.version === server.version ? saved.warnings.filter((text) => !text.startsWith('Saved, but')) : []

  return (
    <Page
      title={server.name}
      back={BACK}
      badge={<ServerStanding server={server} />}
      about={<Name of={addressOf(server)} />}
      actions={actions}
    >
      <Failure error={error ?? switching.error ?? testError} />
      {problem && server.enabled && (
        <Notice tone="bad">
          Failing since {shortTime(server.health?.since as string)}. <Message of={problem} />
        </Notice>
      )}
      <Warnings of={warnings} />
      {tested && server.enabled && !problem && !testing.error && testing.state !== 'pending' && (
        <Notice tone="good">It answered, and offers {counted(tested.tools.length, 'tool')}.</Notice>
      )}
      <Warnings of={server.tool_notes.map(({ tool, note }) => `${tool}: ${note}`)} />
      {server.changes.length > 0 && <Changes server={server} />}
      <ToolPicker server={server} />
      <div class="columns">
        <Card title="Settings" action={<a href={linkTo('activity', { server: server.id })}>Activity</a>}>
          <Facts facts={serverFacts(server)} />
        </Card>
        <Card title="Connect to this server alone" action={<a href={linkTo('keys')}>Keys</a>}>
          <div class="card-body">
            <Connect to={{ name: server.name, url: server.proxy_url }} />
          </div>
        </Card>
      </div>
      {isAdmin && server.transport === 'stdio' && <ServerLog path={path} />}
      {dialog}
    </Page>
  )
}
