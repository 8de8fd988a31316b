import AggregatorRegistry from 'prom-client/lib/cluster.js'
import { listApprovals } from '../admin/approvals/operations.ts'
import { listKeys } from '../admin/keys/operations.ts'
import { listMandates } from '../admin/mandates/operations.ts'
import type { Admin } from '../admin/operation.ts'
import type { Gateway } from '../gateway/gateway.ts'
import { MICRO_USD_PER_USD } from '../policy/money.ts'
import { VERSION } from '../version.ts'
import { printable } from '../wire/printable.ts'
import { type CallCounts, LATENCY_BOUNDS, type ServerCounts } from './call-counts.ts'

type Sample = [value: number, labels?: Record<string, string>, suffix?: string]

/** A metric in the form of prom-client's `getMetricsAsJSON`. */
function metric(type: 'counter' | 'gauge' | 'histogram', name: string, help: string, samples: Sample[]): object {
  const values = samples.map(([value, labels = {}, suffix = '']) => ({ value, labels, metricName: name + suffix }))
  return { type, name, help, values, aggregator: 'sum' }
}

function latencySamples(server: string, { latencyBuckets, latencyMs }: ServerCounts): Sample[] {
  let count = 0
  const buckets = latencyBuckets.map((calls, index): Sample => {
    const bound = LATENCY_BOUNDS[index]
    count += calls
    return [count, { server, le: bound ? String(bound / 1000) : '+Inf' }, '_bucket']
  })
  return [...buckets, [latencyMs / 1000, { server }, '_sum'], [count, { server }, '_count']]
}

function callMetrics({ servers }: CallCounts): object[] {
  const called = [...servers].filter(([, { calls }]) => calls.size > 0)
  const calls = called.flatMap(([server, { calls }]) =>
    [...calls].flatMap(([tool, tally]) =>
      [...tally].map(([status, count]): Sample => [count, { server, tool: printable(tool), status }]),
    ),
  )
  const refusals = [...servers].flatMap(([server, { refusals }]) =>
    [...refusals].map(([code, count]): Sample => [count, { server, code }]),
  )
  const spend = called.map(([server, { costMicroUsd }]): Sample => [costMicroUsd / MICRO_USD_PER_USD, { server }])
  const latency = called.flatMap(([server, counts]) => latencySamples(server, counts))
  return [
    metric('counter', 'sablegw_calls_total', 'Calls and reads that were forwarded', calls),
    metric('counter', 'sablegw_refusals_total', 'Requests that were refused', refusals),
    metric('counter', 'sablegw_spend_usd_total', 'What calls were billed', spend),
    metric('histogram', 'sablegw_upstream_duration_seconds', 'From forwarding a call to its answer', latency),
  ]
}

async function stateMetrics(admin: Admin, gateway: Gateway): Promise<object[]> {
  const { servers, settings } = admin.store
  // Agents make the other keys, as many as they like.
  const keys = (await listKeys(admin, {})).data.filter((key) => !key.parent_id && !key.run_id)
  const budgets = Object.entries({ key: keys, mandate: (await listMandates(admin, {})).data }).flatMap(([type, all]) =>
    all.flatMap(({ name, status, remaining_micro_usd: left }): Sample[] =>
      status === 'active' && left !== null ? [[left / MICRO_USD_PER_USD, { type, name }]] : [],
    ),
  )
  const registered = await servers.registered()
  const healths = await Promise.all(registered.map(({ id }) => servers.health(id)))
  const health = registered.flatMap(({ name }, index): Sample[] => {
    const known = healths[index]
    return known ? [[Number(known.problem === null), { server: name }]] : []
  })
  const isPaused = (await settings.get('paused')) !== null
  const waiting = (await listApprovals(admin, {})).data.length
  return [
    metric('gauge', 'sablegw_budget_remaining_usd', 'What a key or mandate may still spend', budgets),
    metric('gauge', 'sablegw_server_up', 'Whether a server answered when it was last tried', health),
    metric('gauge', 'sablegw_approvals_waiting', 'Calls that wait for a person', [[waiting]]),
    metric('gauge', 'sablegw_requests_in_flight', 'Open requests and streams', [[gateway.inFlight.size]]),
    metric('gauge', 'sablegw_paused', 'Whether the kill switch is on', [[Number(isPaused)]]),
  ]
}

/** prom-client's own process metrics would leave a sampler and a garbage-collection hook running between scrapes. */
function processMetrics(): object[] {
  const { user, system } = process.cpuUsage()
  return [
    metric('gauge', 'sablegw_build_info', 'The version', [[1, { version: VERSION }]]),
    metric('counter', 'process_cpu_seconds_total', 'User and system CPU time', [[(user + system) / 1e6]]),
    metric('gauge', 'process_resident_memory_bytes', 'Resident memory', [[process.memoryUsage().rss]]),
    metric('gauge', 'process_start_time_seconds', 'When the process started', [[performance.timeOrigin / 1000]]),
  ]
}

export async function scrape(gateway: Gateway, counts: CallCounts): Promise<Response> {
  const state = await stateMetrics({ store: gateway.store, actor: 'api', isLocal: false }, gateway)
  const registry = AggregatorRegistry.aggregate([[...callMetrics(counts), ...state, ...processMetrics()]])
  const headers = { 'content-type': registry.contentType, 'cache-control': 'no-store' }
  return new Response(await registry.metrics(), { headers })
}
