import { startOnLargeHome } from '../large-home.js'
import { scratchPath, timeCommand } from '../processes.js'
import { absolute, figure, medianOf, relative } from '../rows.js'
import { Sablegw } from '../systems/sablegw.js'
import { startUpstream } from '../systems/upstream.js'
import { WORKLOADS } from '../workloads.js'
import { ratesInTurn, wrk } from '../wrk.js'

export async function ledger(settings) {
  const upstream = await startUpstream()
  const { gateway, bytesPerCall } = await startOnLargeHome(settings, upstream)
  const empty = await Sablegw.start(settings, upstream)
  const [emptyRate, rate] = await ratesInTurn([await empty.target(), await gateway.target()], settings)
  await empty.finish()
  await gateway.finish()

  const label = `Small calls with ${figure(settings.receipts)} receipts and 10,000 keys stored`
  const note = `an empty store does ${figure(emptyRate)}`
  const rows = [
    relative(label, '/s', { sablegw: rate }, emptyRate, { atLeast: [0.9, 0.98], note }),
    absolute('Disk per call', 'bytes', { sablegw: bytesPerCall }, { atMost: [1200, 600] }),
  ]
  for (const words of ['usage', 'receipts list']) {
    const sablegw = await medianOf(5, async () => (await timeCommand(gateway.command(words))).ms)
    rows.push(absolute(`\`${words}\` on that store`, 'ms', { sablegw }, { atMost: [300, 150] }))
  }
  const file = scratchPath('export.jsonl')
  for (const [name, words] of Object.entries({ Export: 'receipts export -o', Verify: 'receipts verify --complete' })) {
    const { ms, megabytes } = await timeCommand(gateway.command(words, file))
    rows.push(absolute(`${name} that store`, 's', { sablegw: ms / 1000 }, { atMost: [60, 15] }))
    rows.push(absolute(`${name}: peak memory`, 'MB', { sablegw: megabytes }, { atMost: [200] }))
  }
  return rows
}

function overview(by, hours) {
  const since = new Date((Math.floor(Date.now() / 3_600_000) - hours) * 3_600_000).toISOString()
  const usage = [`by=${by}&since=${since}`, `by=server-tool&since=${since}&sort=calls&limit=5`]
  return [...usage.map((query) => `/v1/usage?${query}`), '/v1/overview', '/v1/mcp-servers']
}

const CHOICES = ['key', 'server'].map((of) => `/v1/receipts/choices?of=${of}&limit=200`)

/** Each page of the portal: its address, then what it asks the admin API for. A browser test holds the portal to this list. */
export const PAGES = {
  Overview: ['#/', ...overview('hour', 24)],
  'Overview, 30 days': ['#/?range=30d', ...overview('day', 30 * 24)],
  Servers: ['#/servers', '/v1/mcp-servers'],
  Keys: ['#/keys', '/v1/keys?status=active&limit=50', '/v1/keys?limit=1'],
  Activity: ['#/activity', '/v1/receipts', ...CHOICES],
  'Activity, filtered to nothing': ['#/activity?tool=never-called', '/v1/receipts?tool=never-called', ...CHOICES],
  Runs: ['#/runs', '/v1/runs'],
  'Runs, searched': ['#/runs?search=task-7', '/v1/runs?search=task-7'],
  Approvals: ['#/approvals', '/v1/receipts?kind=approval&limit=20', '/v1/approvals/standing'],
}
export const ON_EVERY_PAGE = ['/v1/me', '/v1/approvals', '/v1/kill-switch']

/** Questions that no page asks by itself, but a person can, each with the time that its answer may take. */
const QUERIES = {
  '/v1/overview': 300,
  '/v1/runs': 300,
  '/v1/runs?offset=50000': 300,
  '/v1/receipts?key=agent-7': 300,
  '/v1/receipts?kind=mcp_refusal': 300,
  '/v1/receipts/choices?of=key&search=77': 300,
  '/v1/usage?by=server-tool&sort=calls&limit=5': 300,
  '/v1/usage?by=key': 300,
  '/v1/keys': undefined,
  '/v1/usage?by=run': undefined,
  '/v1/usage?by=key&since=MIDDLE': undefined,
}

/** Each query alone, and what it adds to the longest call of a key that keeps one call in flight. */
export async function queries(settings) {
  const { gateway } = await startOnLargeHome(settings, await startUpstream())
  const target = await gateway.target()
  const calls = () => wrk(target, WORKLOADS.small(), { seconds: 2, connections: 1 })
  await calls()
  const alone = await calls()
  const { receipt } = await gateway.admin('GET', `/v1/receipts/${Math.ceil(settings.receipts / 2)}`)
  const rows = []
  for (const [label, limit] of Object.entries(QUERIES)) {
    const ask = async () => {
      const started = performance.now()
      await gateway.admin('GET', label.replace('MIDDLE', receipt.created_at))
      return performance.now() - started
    }
    rows.push(absolute(`\`${label}\``, 'ms', { sablegw: await medianOf(3, ask) }, { atMost: limit && [limit] }))
    let isCalling = true
    const meanwhile = calls().finally(() => {
      isCalling = false
    })
    while (isCalling) await ask()
    const sablegw = Math.max(0, (await meanwhile).max - alone.max)
    rows.push(absolute('Added to the longest call meanwhile', 'ms', { sablegw }, { atMost: [50] }))
  }
  await gateway.server.stop()
  return rows
}

export async function portal(settings) {
  const { gateway } = await startOnLargeHome(settings, await startUpstream())
  const target = await gateway.target()
  const load = () => wrk(target, WORKLOADS.small(), settings)
  await load()
  const alone = await load()

  const slowest = {}
  let loading = true
  const loaded = load().finally(() => {
    loading = false
  })
  const browse = async () => {
    while (loading) {
      for (const [page, [, ...paths]] of Object.entries(PAGES)) {
        const started = performance.now()
        await Promise.all([...paths, ...ON_EVERY_PAGE].map((path) => gateway.admin('GET', path)))
        slowest[page] = Math.max(slowest[page] ?? 0, performance.now() - started)
      }
    }
  }
  const [{ max }] = await Promise.all([loaded, browse()])
  await gateway.server.stop()
  return [
    ...Object.entries(slowest).map(([page, sablegw]) =>
      absolute(`Portal data at its slowest, under load: ${page}`, 'ms', { sablegw }, { atMost: [300] }),
    ),
    absolute(
      'Longest call meanwhile',
      'ms',
      { sablegw: max },
      { atMost: [100], note: `${figure(alone.max)} ms with no portal` },
    ),
  ]
}
