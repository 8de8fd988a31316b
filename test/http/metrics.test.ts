import { afterAll, expect, test } from 'vitest'
import { CallCounts, MAX_SERVER_LABELS, MAX_TOOL_LABELS } from '../../src/http/call-counts.ts'
import { TempHome } from '../support/cli.ts'
import { RpcCaller } from '../support/rpc.ts'
import { startUpstream, text } from '../support/upstream.ts'
import { ask, bearer } from './support.ts'

const home = new TempHome()
const upstream = await startUpstream()
upstream.on['tools/call'] = (seen) =>
  seen.reply({ ...text('done'), isError: seen.message.params.name.startsWith('made-up') })
const gateway = await home.serve()
await home.ok(['servers', 'add', 'mock', upstream.url, '--all-tools', '--allow-private', '--price', '0.25'])
const key = (await home.json(['keys', 'create', 'agent', '--budget', '1.30'])).key
const token = (await home.json(['session', '--metrics'])).token

afterAll(async () => {
  await home.remove()
  upstream.stop()
})

const scrape = (secret = token) => ask(`${gateway.url}/metrics`, { headers: bearer(secret) })

test('a metrics token or an admin token opens /metrics, and a metrics token nothing else', async () => {
  const admin = (await home.json(['session'])).token
  const answers = await Promise.all([token, admin, key, 'wrong'].map(scrape))
  expect(answers.map(({ status }) => status)).toEqual([200, 200, 401, 401])
  expect((await ask(`${gateway.url}/v1/keys`, { headers: bearer(token) })).status).toBe(401)
})

test('calls, refusals, spend and latency are counted, in the text format', async () => {
  const caller = new RpcCaller(`${gateway.url}/v1/mcp/servers/mock`, key)
  for (const tool of ['echo', 'echo', 'a"b\\c', 'made-up-1', 'made-up-2', 'echo']) await caller.call(tool)
  await new RpcCaller(caller.url, 'sk-sable_wrong').call('echo')
  await home.ok(['pause'])

  const { headers, text: page } = await scrape()
  const lines = page.split('\n')
  expect(headers['content-type']).toContain('text/plain; version=0.0.4')
  expect(lines).toEqual(
    expect.arrayContaining([
      'sablegw_calls_total{server="mock",tool="echo",status="ok"} 2',
      String.raw`sablegw_calls_total{server="mock",tool="a\"b\\c",status="ok"} 1`,
      'sablegw_calls_total{server="mock",tool="(other)",status="tool_error"} 2',
      'sablegw_refusals_total{server="mock",code="budget_exceeded"} 1',
      'sablegw_refusals_total{server="",code="invalid_key"} 1',
      'sablegw_spend_usd_total{server="mock"} 1.25',
      '# TYPE sablegw_upstream_duration_seconds histogram',
      'sablegw_upstream_duration_seconds_bucket{server="mock",le="60"} 5',
      'sablegw_upstream_duration_seconds_bucket{server="mock",le="+Inf"} 5',
      'sablegw_upstream_duration_seconds_count{server="mock"} 5',
      'sablegw_budget_remaining_usd{type="key",name="agent"} 0.05',
      'sablegw_server_up{server="mock"} 1',
      'sablegw_paused 1',
    ]),
  )
  expect(page).not.toContain('made-up')
})

const report = (name, subject, latencyMs = 1) => ({ server: { name, rules: {} }, subject, status: 'ok', latencyMs })

test('labels are bounded whatever names are used, and no call goes uncounted', () => {
  const counts = new CallCounts()
  for (let call = 0; call < 5000; call++) counts.add(report(`server-${call % 300}`, `tool-${call}`))
  const tallies = [...counts.servers.values()].flatMap(({ calls }) => [...calls.values()])
  expect(counts.servers.size).toBe(MAX_SERVER_LABELS + 1)
  expect(tallies.length).toBeLessThanOrEqual(MAX_TOOL_LABELS + counts.servers.size)
  expect(tallies.reduce((sum, tally) => sum + tally.get('ok'), 0)).toBe(5000)
})

test('a latency on a bound falls in that bucket', () => {
  const counts = new CallCounts()
  for (const latency of [0, 5, 6, 60_000, 60_001]) counts.add(report('one', 'echo', latency))
  expect(counts.servers.get('one').latencyBuckets).toEqual([2, 1, 0, 0, 0, 0, 0, 1, 1])
})
