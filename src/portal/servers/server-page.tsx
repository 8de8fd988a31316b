import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import type { ServerDetails } from '../../admin/servers/show.ts'
import type { TestResult, TriedServerView } from '../../admin/servers/test.ts'
import { formatUsd } from '../../policy/money.ts'
import { request, send } from '../api.ts'
import { counted, longTime } from '../format.ts'
import { goTo, linkTo } from '../route.ts'
import { Button } from '../ui/button.tsx'
import { Connect } from '../ui/connect.tsx'
import { useDialog } from '../ui/dialog.tsx'
import { Confirm } from '../ui/form-dialog.tsx'
import { Failure, Notice, Warnings } from '../ui/notice.tsx'
import { Card, Loading, Page, PendingPage } from '../ui/page.tsx'
import { ruleFacts } from '../ui/rules.tsx'
import { Chips, type Fact, Facts, Name } from '../ui/text.tsx'
import { useAction } from '../use-action.ts'
import { useQuery } from '../use-query.ts'
import { Changes } from './changes.tsx'
import { EditServer } from './server-forms.tsx'
import { addressOf, ServerStanding } from './standing.tsx'
import { ToolPicker } from './tool-picker.tsx'

const BACK: [string, string] = ['servers', 'Servers']

export function ServerPage({ id }: { id: string }): VNode {
  const { data, error } = useQuery<ServerDetails>(`mcp-servers/${encodeURIComponent(id)}`, 10_000)
  return data ? <Server server={data} error={error} /> : <PendingPage title="Server" back={BACK} error={error} />
}

function serverFacts(server: ServerDetails): Fact[] {
  const sealed = [...server.header_names, ...server.env_names]
  const prices = Object.entries(server.tool_prices).map(([tool, price]) => `${tool} ${formatUsd(price)}`)
  return [
    ['Price per call', formatUsd(server.price_micro_usd_per_call)],
    ['Other prices', prices.length > 0 && <Chips names={prices} />],
    ['Timeout', `${server.timeout_ms / 1000} s`],
    ['Changed tools', server.pin ? 'Refused until accepted' : 'Reported, but not refused'],
    ['Sealed', sealed.length > 0 && <Chips names={sealed} />],
    ...ruleFacts(server).filter(([label]) => label !== 'Tools' && label !== 'Need approval'),
    ['Added', longTime(server.created_at)],
  ]
}

function Server({ server, error }: { server: ServerDetails; error?: Error }): VNode {
  const path = `mcp-servers/${server.id}`
  const [tested, setTested] = useState<TestResult>()
  const [warnings, setWarnings] = useState<string[]>([])
  const [wasAsked, setAsked] = useState(false)
  const [dialog, show] = useDialog()
  const testing = useAction()
  const switching = useAction()
  const test = (): Promise<void> => testing.run(async () => setTested(await send('POST', `${path}/test`)))

  useEffect(() => {
    if (server.enabled) void test()
  }, [server.enabled])

  function onSaved(saved: TriedServerView): void {
    const { test: retried } = saved
    setWarnings(saved.warnings)
    if (retried) void testing.run(async () => setTested(retried))
  }

  const edit = (close: () => void): VNode => <EditServer server={server} onSaved={onSaved} onClose={close} />
  // Not `send`, after which this page would ask for the server that is gone.
  const remove = (close: () => void): VNode => (
    <Confirm
      title={`Remove ${server.name}?`}
      verb="Remove"
      work={() => request('DELETE', path).then(() => goTo('servers'))}
      onClose={close}
    >
      Agents lose it at once, and its credentials are destroyed. Its receipts stay in the ledger.
    </Confirm>
  )
  const actions = (
    <>
      <button type="button" aria-busy={testing.isBusy} onClick={() => test().then(() => setAsked(true))}>
        Test
      </button>
      <Button label="Edit" onClick={() => show(edit)} />
      <Button
        label={server.enabled ? 'Disable' : 'Enable'}
        onClick={() => switching.run(() => send('PATCH', path, { enabled: !server.enabled }))}
      />
      <Button label="Remove" kind="danger" onClick={() => show(remove)} />
    </>
  )

  return (
    <Page
      title={server.name}
      back={BACK}
      badge={<ServerStanding server={server} />}
      about={<Name of={addressOf(server)} />}
      actions={actions}
    >
      <Failure error={error ?? switching.error ?? testing.error} />
      <Warnings of={warnings} />
      {wasAsked && tested && !testing.isBusy && !testing.error && (
        <Notice tone="good">It answered, and offers {counted(tested.tools.length, 'tool')}.</Notice>
      )}
      {server.changes.length > 0 && <Changes server={server} />}
      {testing.isBusy && !tested ? (
        <Card title="Tools">
          <Loading label="Asking the server for its tools…" />
        </Card>
      ) : (
        <ToolPicker server={server} offered={tested?.definitions} />
      )}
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
      {dialog}
    </Page>
  )
}
