import { Client as ClientV2, StreamableHTTPClientTransport as TransportV2 } from '@modelcontextprotocol/client'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { describe, expect, onTestFinished, test } from 'vitest'
import { TempHome } from '../support/cli.ts'
import { storedBytes } from '../support/home.ts'
import { RpcCaller } from '../support/rpc.ts'
import { startUpstream } from '../support/upstream.ts'
import { until } from '../support/wait.ts'

const words = (line: string) => line.split(' ')
const DELETE = { name: 'delete', arguments: { path: '/srv/confidential-name' } }
const RAN = { content: [{ type: 'text', text: 'ran delete' }] }
const PENDING = { isError: true, content: [{ text: expect.stringMatching(/pending.*Retry the same call/) }] }

async function gated() {
  const home = new TempHome()
  const upstream = await startUpstream(['read', 'delete'])
  onTestFinished(() => home.remove().then(upstream.stop))
  await home.ok(words(`servers add files ${upstream.url} --allow-private --all-tools --approve delete`))
  const [{ key }, { token }, gateway] = await Promise.all([
    home.json(words('keys create agent')),
    home.json(['session']),
    home.serve(),
  ])
  const url = `${gateway.url}/v1/mcp/servers/files`

  async function api(method, path, body?, bearer = token) {
    const headers = { authorization: `Bearer ${bearer}` }
    const response = await fetch(`${gateway.url}/v1/${path}`, { method, headers, body: JSON.stringify(body) })
    return { status: response.status, ...(await response.json()) }
  }
  async function connect(ClientClass = Client, Transport = StreamableHTTPClientTransport) {
    const client = new ClientClass({ name: 'agent', version: '1.0.0' })
    await client.connect(new Transport(new URL(url), { requestInit: { headers: { authorization: `Bearer ${key}` } } }))
    onTestFinished(() => client.close())
    return client
  }
  return {
    ...{ home, upstream, gateway, key, api, connect },
    raw: new RpcCaller(url, key),
    holdNoLonger: () => api('PATCH', 'approvals/settings', { hold_seconds: 0.05 }),
    waitingId: () => until(async () => (await api('GET', 'approvals')).data[0].id),
    /** What the ledger says of calls, oldest first. */
    async ledger() {
      const records = (await api('GET', 'receipts')).data.filter(({ kind }) => /^(approval|mcp_)/.test(kind))
      return records.reverse().map(({ decision, code, status }) => decision ?? code ?? status)
    },
  }
}

describe.each([
  ['v1', Client, StreamableHTTPClientTransport],
  ['v2', ClientV2, TransportV2],
])('an SDK %s client', (_version, ...sdk) => {
  test('completes a call approved within the hold and after it, and is told of a denial', async () => {
    const { home, upstream, gateway, connect, waitingId, holdNoLonger, ledger, api } = await gated()
    const client = await connect(...sdk)

    const held = client.callTool(DELETE)
    const id = await waitingId()
    await client.callTool({ name: 'read' })
    expect(upstream.calls()).toHaveLength(1)
    const { decided_by, decided_at } = await home.json(['approvals', 'approve', id])
    const approval = { id, approved_by: decided_by, approved_at: decided_at }
    expect(await held).toMatchObject({ ...RAN, _meta: { sable_receipt: { approval, cost_micro_usd: 100 } } })

    const denied = client.callTool(DELETE)
    await api('POST', `approvals/${await waitingId()}/deny`)
    const told = {
      content: [{ text: expect.stringContaining('A person denied this call') }],
      _meta: { sable_refusal: { code: 'approval_denied' } },
    }
    expect(await denied).toMatchObject(told)

    await holdNoLonger()
    const pending = await client.callTool(DELETE)
    expect(pending).toMatchObject(PENDING)
    expect(pending._meta).toBeUndefined()
    expect(await client.callTool(DELETE)).toEqual(pending)
    await api('POST', `approvals/${await waitingId()}/approve`)
    const beforeRetry = await ledger()
    expect(upstream.calls()).toHaveLength(2)
    const byApi = { sable_receipt: { approval: { approved_by: 'api' } } }
    expect(await client.callTool(DELETE)).toMatchObject({ ...RAN, _meta: byApi })

    expect(upstream.calls()).toHaveLength(3)
    expect(beforeRetry.join(' ')).toBe('requested ok approved ok requested denied approval_denied requested approved')
    expect(await api('GET', 'keys/agent')).toMatchObject({ spent_micro_usd: 300 })
    const { stdout: exported } = await home.ok(words('receipts export'))
    await home.ok(words('receipts verify - --complete'), { input: exported })
    expect(storedBytes(home.path) + gateway.stdout + gateway.stderr).not.toContain('confidential-name')
  })
})

test('an API key cannot see or decide its own request, nor get round the gate by case', async () => {
  const { raw, key, api, upstream, waitingId, holdNoLonger, ledger } = await gated()
  await holdNoLonger()
  await raw.call('delete')
  const id = await waitingId()
  for (const route of [`POST approvals/${id}/approve`, `GET approvals/${id}`, 'PATCH approvals/settings']) {
    expect(await api(...words(route), undefined, key)).toMatchObject({ status: 401 })
  }
  expect(await raw.call('Delete')).toMatchObject({ code: 'policy_denied' })
  expect(upstream.calls()).toEqual([])
  expect(await ledger()).toEqual(['requested', 'policy_denied'])
})

test.each([
  ['PATCH mcp-servers/files', { allowed_tools: ['read'] }, 'policy_denied'],
  ['PATCH keys/agent', { budget_micro_usd: 1 }, 'budget_exceeded'],
])('%s while a call waits is obeyed on release', async (route, change, code) => {
  const { raw, api, upstream, waitingId, ledger } = await gated()
  const held = raw.call('delete')
  const id = await waitingId()
  await api(...words(route), change)
  await api('POST', `approvals/${id}/approve`)
  expect(await held).toMatchObject({ code })
  expect(upstream.calls()).toEqual([])
  expect(await ledger()).toEqual(['requested', 'approved', code])
})

test('a cancellation, a pause and a revocation each withdraw the request', async () => {
  const { raw, connect, api, upstream, waitingId, holdNoLonger, ledger } = await gated()
  const cancel = new AbortController()
  const cancelled = (await connect()).callTool(DELETE, undefined, { signal: cancel.signal }).catch(() => {})
  await waitingId()
  cancel.abort()
  await cancelled
  await until(async () => expect(await ledger()).toEqual(['requested', 'withdrawn', 'cancelled']))

  const held = raw.call('delete')
  await waitingId()
  await api('POST', 'kill-switch', { paused: true })
  expect(await held).toMatchObject({ code: 'paused' })
  await api('POST', 'kill-switch', { paused: false })

  await holdNoLonger()
  await raw.call('delete')
  const id = await waitingId()
  expect(await api('DELETE', 'keys/agent')).toMatchObject({ status: 'revoked' })
  expect(await api('POST', `approvals/${id}/approve`)).toMatchObject({ status: 404 })
  const rest = ['requested', 'withdrawn', 'paused', 'requested', 'withdrawn']
  await until(async () => expect((await ledger()).slice(3)).toEqual(rest))
  expect(upstream.calls()).toEqual([])
})

test('one process decides for another, and an approval dies with its process', async () => {
  const { home, key, api, upstream, waitingId, holdNoLonger } = await gated()
  await holdNoLonger()
  const callOn = async ({ url }) => (await new RpcCaller(`${url}/v1/mcp/servers/files`, key).call('delete')).json.result
  const other = await home.serve()
  expect(await callOn(other)).toMatchObject(PENDING)
  expect(await api('POST', `approvals/${await waitingId()}/approve`)).toMatchObject({ decision: 'approved' })
  await other.stop('SIGKILL')
  expect(await api('GET', 'approvals')).toEqual({ status: 200, data: [] })
  expect(await callOn(await home.serve())).toMatchObject(PENDING)
  expect(upstream.calls()).toEqual([])
})
