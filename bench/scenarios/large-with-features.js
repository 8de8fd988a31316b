// What the one URL and the rules add to a large message, at its usual size and at ten times that.
import { figure, relative } from '../rows.js'
import { Sablegw } from '../systems/sablegw.js'
import { startUpstream } from '../systems/upstream.js'
import { WORKLOADS } from '../workloads.js'
import { warmWrk } from '../wrk.js'

const CALLS = ['text', 'rows', 'arguments', 'nested', 'relayed']
// As in the scenario for small calls, the flow rule notes each call and checks it.
const SERVER_FLAGS = ['--max-response', '64MiB', '--untrusted', 'tool_0', '--outbound', '*', '--allow-unknown-tools']

export async function largeWithFeatures(settings) {
  return [...(await atScale(settings, 1)), ...(await atScale(settings, 10))]
}

async function atScale(settings, scale) {
  const gateway = await Sablegw.start(settings, await startUpstream(scale), SERVER_FLAGS)
  const targetWith = async (words) => gateway.target({ key: await gateway.createKey(words) })
  const plain = await gateway.target()
  const features = {
    'through the one URL': { ...(await gateway.target({ url: `${gateway.server.origin}/v1/mcp` })), prefix: 'mock__' },
    'with patterns and the flow rule': await targetWith('ruled --tools * --deny tool_1* --flow deny'),
    'with secret detection': await targetWith('screened --secrets redact'),
  }
  const rows = []
  for (const name of CALLS) {
    const workload = WORKLOADS[name](scale)
    const p50 = async ({ prefix = '', ...target }) => {
      const body = workload.body.replace('"name":"', `"name":"${prefix}`)
      return (await warmWrk(target, { ...workload, body }, { seconds: settings.seconds / 4, connections: 1 })).p50
    }
    const usual = await p50(plain)
    const note = `${figure(usual)} ms with a plain key`
    for (const [feature, target] of Object.entries(features)) {
      const label = `${name}, ${scale} times the usual size, ${feature}`
      rows.push(relative(label, 'ms', { sablegw: await p50(target) }, usual, { note }))
    }
  }
  await gateway.finish()
  return rows
}
