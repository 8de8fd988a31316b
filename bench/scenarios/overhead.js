// What a feature or a size costs, against sablegw's own plain case.
import { bearer, sendForJson } from '../client.js'
import { figure, relative } from '../rows.js'
import { Sablegw } from '../systems/sablegw.js'
import { startUpstream } from '../systems/upstream.js'
import { WORKLOADS } from '../workloads.js'
import { ratesInTurn, warmWrk } from '../wrk.js'

export async function delegated(settings) {
  const gateway = await Sablegw.start(settings, await startUpstream())
  await gateway.cli('mandates create team --budget 100000 --expires 30d --tools small,sse')
  let key = await gateway.createKey(
    'root --mandate team --budget 90000/day --tools small,sse --servers mock --rate 10000000/min --breaker 1000/min --expires 20d',
  )
  for (const depth of [1, 2, 3]) {
    const json = {
      name: `child-${depth}`,
      budget_micro_usd: 1e10 - depth,
      allowed_tools: ['small'],
      expires_at: new Date(Date.now() + 864e6 / depth).toISOString(),
    }
    key = (await sendForJson(`${gateway.server.origin}/v1/keys/delegate`, { headers: bearer(key), json })).key
  }
  const targets = [await gateway.target(), await gateway.target({ key })]
  const [plain, sablegw] = await ratesInTurn(targets, settings)
  await gateway.finish()
  const note = `a plain key does ${figure(plain)}`
  return [relative('A key three delegations deep, every limit on', '/s', { sablegw }, plain, { atLeast: [0.9], note })]
}

export async function oneUrl(settings) {
  const gateway = await Sablegw.start(settings, await startUpstream())
  const targets = [
    await gateway.target(),
    { ...(await gateway.target({ url: `${gateway.server.origin}/v1/mcp` })), tool: 'mock__small' },
  ]
  const [proxy, sablegw] = await ratesInTurn(targets, settings)
  await gateway.finish()
  const note = `the proxy URL does ${figure(proxy)}`
  return [relative('Small calls through the one URL', '/s', { sablegw }, proxy, { atLeast: [0.8], note })]
}

const LARGE = ['text', 'rows', 'arguments', 'nested', 'collapsed', 'relayed', 'list']

/** Work that grows faster than the job shows as well over ten times the time, at ten times the size. */
export async function tenfold(settings) {
  const usual = await latencies(settings, 1)
  const large = await latencies(settings, 10)
  return LARGE.map((name) => {
    const note = `${figure(usual[name].p50)} ms at the usual size; ${figure(large[name].memory)} MB after it`
    const figures = { sablegw: large[name].p50 }
    return relative(`Ten times the size: ${name}`, 'ms', figures, usual[name].p50, { atMost: [15, 10], note })
  })
}

async function latencies(settings, scale) {
  const gateway = await Sablegw.start(settings, await startUpstream(scale))
  await gateway.admin('PATCH', '/v1/mcp-servers/mock', { max_response_bytes: 64 * 2 ** 20 })
  const target = await gateway.target()
  const results = {}
  for (const name of LARGE) {
    const { p50 } = await warmWrk(target, WORKLOADS[name](scale), { seconds: settings.seconds / 4, connections: 1 })
    results[name] = { p50, memory: gateway.server.memory() }
  }
  await gateway.finish()
  return results
}
