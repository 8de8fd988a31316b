// The same load on sablegw, on the peers and on nginx.
import { closeSync, fdatasyncSync, openSync, writeSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { onBothCores, scratchPath } from '../processes.js'
import { againstPeers, figure, median, medianOf } from '../rows.js'
import { FLOOR, startRival } from '../systems/rivals.js'
import { Sablegw } from '../systems/sablegw.js'
import { STDIO_UPSTREAM, startUpstream } from '../systems/upstream.js'
import { WORKLOADS } from '../workloads.js'
import { wrk } from '../wrk.js'

/**
 * Starts each system afresh in front of `upstream`, warms it up, and then loads the systems in turn, so that the
 * machine's drift falls on all alike. Gives the median of the rounds for each figure, by system.
 */
async function race(settings, upstream, workload, { rivals = settings.rivals, rounds, seconds, withLoneCalls }) {
  const entrants = []
  for (const name of ['sablegw', ...rivals]) {
    const system = await (name === 'sablegw'
      ? Sablegw.start(settings, upstream)
      : startRival(name, settings, upstream, { relay: 'events' in workload }))
    const entrant = { name, system, target: await system.target(), measured: [] }
    // nginx has no JIT to warm.
    if (name !== FLOOR) await load(entrant, workload, rounds * seconds)
    entrants.push(entrant)
  }
  for (let round = 0; round < rounds; round++) {
    for (const entrant of entrants) entrant.measured.push(await load(entrant, workload, seconds))
  }
  for (let round = 0; withLoneCalls && round < rounds; round++) {
    for (const { target, measured } of entrants)
      measured[round].lone = (await wrk(target, workload, { seconds, connections: 1 })).p50
  }
  const results = {}
  for (const { name, system, measured } of entrants) {
    const medians = Object.keys(measured[0]).map((field) => [field, median(measured.map((each) => each[field]))])
    const wrong = measured.reduce((sum, each) => sum + each.wrong, 0)
    results[name] = { ...Object.fromEntries(medians), wrong, memory: measured.at(-1).memory }
    await system.finish()
  }
  return results
}

async function load({ system: { server }, target }, workload, seconds) {
  const before = server.threadMicroseconds()
  const loaded = await wrk(target, workload, { seconds })
  const thread = (server.threadMicroseconds() - before) / loaded.correct
  const memory = server.memory()
  // The calls that wrk left in flight must not be finished in the next system's time.
  for (let last = 0, tries = 0; server.threadMicroseconds() - last > 5000 && tries < 200; tries++) {
    last = server.threadMicroseconds()
    await sleep(50)
  }
  return { ...loaded, thread, memory }
}

const inShortRounds = ({ seconds }) => ({ rounds: 2 * Math.ceil(seconds) + 1, seconds: 1 })

export async function small(settings) {
  const options = { ...inShortRounds(settings), withLoneCalls: true }
  const results = await race(settings, await startUpstream(), WORKLOADS.small(), options)
  const note = `one fsync takes ${figure(await fsyncMs())} ms`
  return [
    againstPeers('Small calls', '/s', results, 'rate', { atLeast: [4, 5] }),
    againstPeers('p50 on one connection', 'ms', results, 'lone', { atMost: [1, 0.9], note }),
    againstPeers('p99 at 32 connections', 'ms', results, 'p99', { atMost: [0.2, 0.1] }),
    againstPeers('Memory after that load', 'MB', results, 'memory', { atMost: [1 / 2, 1 / 3] }),
  ]
}

/** The time to append a page and flush it, on the disk that holds the homes. */
async function fsyncMs() {
  const file = openSync(scratchPath('fsync'), 'w')
  const ms = await medianOf(201, () => {
    const started = performance.now()
    writeSync(file, Buffer.alloc(4096))
    fdatasyncSync(file)
    return performance.now() - started
  })
  closeSync(file)
  return ms
}

/** A peer may take a second over one round of large answers, so those are measured in a few long rounds. */
const inLongRounds = ({ seconds }) => ({ rounds: 3, seconds: Math.max(2, seconds / 2) })

function rateOf(name, label, atLeast, inRounds = inLongRounds) {
  return async (settings) => {
    const results = await race(settings, await startUpstream(), WORKLOADS[name](1), inRounds(settings))
    return [againstPeers(label, '/s', results, 'rate', { atLeast })]
  }
}

export const sse = rateOf('sse', 'SSE answer, collapsed', [4, 5], inShortRounds)
export const text = rateOf('text', '270 KB text result', [2, 3])
export const rows = rateOf('rows', '1 MB of structured rows', [2, 3])
export const args = rateOf('arguments', '1 MB of arguments', [2, 3])
export const nested = rateOf('nested', '200 KB deeply nested, in many scripts', [2, 3])
export const collapsed = rateOf('collapsed', '1,000 progress events, collapsed', [2, 3])
export const relayed = rateOf('relayed', '1,000 progress events, relayed', [2, 3])
export const list = rateOf('list', '500 tools, filtered', [2, 3])

export async function stdio(settings) {
  const rivals = settings.rivals.filter((name) => name === 'mcp-proxy')
  const results = await race(settings, STDIO_UPSTREAM, WORKLOADS.small(), { ...inShortRounds(settings), rivals })
  return [againstPeers('Small calls to a stdio server', '/s', results, 'rate', { atLeast: [2, 3] })]
}

/** With a second core, what matters is how much of a call is left on the thread that serves requests. */
export const twoCores = (settings) =>
  onBothCores(settings, async (settings) => {
    const upstream = await startUpstream()
    const rivals = settings.rivals.filter((name) => name !== FLOOR)
    const rows = []
    for (const [name, what] of Object.entries({ small: 'small call', sse: 'small call answered by SSE' })) {
      const results = await race(settings, upstream, WORKLOADS[name](), { ...inShortRounds(settings), rivals })
      rows.push(
        againstPeers(`The request thread's time for a ${what}`, 'µs', results, 'thread', { atMost: [1 / 7, 1 / 8] }),
      )
      if (name === 'small')
        rows.push(againstPeers('Small calls on two shared cores', '/s', results, 'rate', { atLeast: [4, 5] }))
    }
    return rows
  })
