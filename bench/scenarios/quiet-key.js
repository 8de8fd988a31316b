// How long one key's small calls take while another key makes trouble.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { bearer, MCP_HEADERS, send } from '../client.js'
import { rowsJson } from '../mock/payloads.js'
import { onBothCores } from '../processes.js'
import { absolute, figure, relative } from '../rows.js'
import { Sablegw } from '../systems/sablegw.js'
import { startUpstream } from '../systems/upstream.js'
import { callBody, N, WORKLOADS } from '../workloads.js'
import { wrk } from '../wrk.js'

const PAUSE_MS = 5

/** The 90th percentile of small calls, made one at a time, for as long as `noise` lasts. */
async function p90Beside(target, noise) {
  let isOver = false
  const rate = noise.finally(() => (isOver = true))
  const times = []
  for (let id = 1; !isOver; id++, await sleep(PAUSE_MS)) {
    const json = JSON.parse(WORKLOADS.small().body.replaceAll(N, id))
    const started = performance.now()
    const { text } = await send(target.url, { headers: target.headers, json })
    times.push(performance.now() - started)
    assert(text.includes(`call ${id}.`), `The quiet key got: ${text.slice(0, 300)}`)
  }
  target.count(times.length)
  return { p90: times.sort((a, b) => a - b)[Math.floor(times.length * 0.9)], rate: await rate }
}

export const quietKey = (settings) =>
  onBothCores(settings, async (settings) => {
    const gateway = await Sablegw.start(settings, await startUpstream())
    const addServer = async (name, scale) =>
      gateway.cli(
        `servers add ${name} --allow-private --all-tools --max-response 16MiB`,
        (await startUpstream(scale)).url,
      )
    await addServer('rows', 3.9)
    await addServer('text', 14.4)
    await addServer('tools', 20)
    const [noisy, limited] = [await gateway.createKey('noisy'), await gateway.createKey('limited --rate 1/min')]
    const quiet = await gateway.target()

    const noise = (server, key, body, connections) => async (seconds) => {
      const target = { url: gateway.url.replace(/mock$/, server), headers: { ...MCP_HEADERS, ...bearer(key) } }
      const { correct, wrong } = await wrk(target, { body, listing: true }, { seconds, connections })
      return (correct + wrong) / seconds
    }
    const poll = (path) => async (seconds) => {
      let answers = 0
      for (const end = Date.now() + seconds * 1000; Date.now() < end; answers++) await gateway.admin('GET', path)
      return answers / seconds
    }
    const [small, list] = [WORKLOADS.small().body, WORKLOADS.list().body]
    const NOISES = {
      'small calls on 32 connections': noise('mock', noisy, small, 32),
      '9 MB of arguments from a key past its rate': noise(
        'mock',
        limited,
        callBody('arguments', { extra: `,"rows":${rowsJson(9)}` }),
        16,
      ),
      '3.9 MB structured results': noise('rows', noisy, callBody('rows'), 16),
      '3.9 MB text results': noise('text', noisy, callBody('text'), 16),
      'listings from a key past its rate': noise('mock', limited, list, 32),
      'bad keys on 64 connections': noise('mock', 'sk-sable_wrong', small, 64),
      'refusals on 64 connections': noise('mock', noisy, callBody('hidden'), 64),
      'ten listings of 10,000 tools at once': noise('tools', noisy, list, 10),
      'usage by run, polled': poll('/v1/usage?by=run'),
    }

    const rows = []
    for (const [name, makeNoise] of Object.entries(NOISES)) {
      await p90Beside(quiet, makeNoise(1))
      const { p90, rate } = await p90Beside(quiet, makeNoise(settings.seconds))
      const [label, figures] = [`A quiet key's p90 beside ${name}`, { sablegw: p90 }]
      const note = `the noise got ${figure(rate)} answers a second, with ${figure(gateway.server.memory())} MB in use`
      const usual = rows[0]?.figures.sablegw
      rows.push(
        usual
          ? relative(label, 'ms', figures, usual, { atMost: [3, 1.5], note })
          : absolute(label, 'ms', figures, { note }),
      )
    }
    await gateway.finish()
    return rows
  })
