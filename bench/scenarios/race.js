// The same load on sablegw, on the peers and on nginx.
import { closeSync, fdatasyncSync, openSync, writeSync } from 'node:fs'
import { onBothCores, scratchPath } from '../processes.js'
import { againstPeers, figure, medianOf } from '../rows.js'
import { FLOOR, startRival } from '../systems/rivals.js'
import { Sablegw } from '../systems/sablegw.js'
import { STDIO_UPSTREAM, startUpstream } from '../systems/upstream.js'
import { WORKLOADS } from '../workloads.js'
import { warmWrk, wrk } from '../wrk.js'

/** Starts each system afresh in front of `upstream`, and gives what `measure` finds, by system. */
async function race(settings, upstream, measure, { rivals = settings.rivals, relay } = {}) {
  const results = {}
  for (const name of ['sablegw', ...rivals]) {
    const system = await (name === 'sablegw'
      ? Sablegw.start(settings, upstream)
      : startRival(name, settings, upstream, { relay }))
    // nginx has no JIT to warm, and is only there for scale.
    const seconds = name === FLOOR ? 1 : settings.seconds
    results[name] = await measure(await system.target(), seconds, system.server)
    await system.finish()
  }
  return results
}

export async function small(settings) {
  const workload = WORKLOADS.small()
  const results = await race(settings, await startUpstream(), async (target, seconds, server) => {
    const loaded = await warmWrk(target, workload, { seconds: seconds * 2 })
    const memory = server.memory()
    const { p50 } = await wrk(target, workload, { seconds: seconds / 2, connections: 1 })
    return { ...loaded, memory, p50 }
  })
  const note = `one fsync takes ${figure(await fsyncMs())} ms`
  return [
    againstPeers('Small calls', '/s', results, 'rate', { atLeast: [4, 5] }),
    againstPeers('p50 on one connection', 'ms', results, 'p50', { atMost: [1, 0.9], note }),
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

function rateOf(name, label, atLeast) {
  return async (settings) => {
    const workload = WORKLOADS[name](1)
    const measure = (target, seconds) => warmWrk(target, workload, { seconds })
    const results = await race(settings, await startUpstream(), measure, { relay: 'events' in workload })
    return [againstPeers(label, '/s', results, 'rate', { atLeast })]
  }
}

export const sse = rateOf('sse', 'SSE answer, collapsed', [4, 5])
export const text = rateOf('text', '270 KB text result', [2, 3])
export const rows = rateOf('rows', '1 MB of structured rows', [2, 3])
export const args = rateOf('arguments', '1 MB of arguments', [2, 3])
export const nested = rateOf('nested', '200 KB deeply nested, in many scripts', [2, 3])
export const collapsed = rateOf('collapsed', '1,000 progress events, collapsed', [2, 3])
export const relayed = rateOf('relayed', '1,000 progress events, relayed', [2, 3])
export const list = rateOf('list', '500 tools, filtered', [2, 3])

export async function stdio(settings) {
  const measure = (target, seconds) => warmWrk(target, WORKLOADS.small(), { seconds: seconds * 2 })
  const rivals = settings.rivals.filter((name) => name === 'mcp-proxy')
  const results = await race(settings, STDIO_UPSTREAM, measure, { rivals })
  return [againstPeers('Small calls to a stdio server', '/s', results, 'rate', { atLeast: [2, 3] })]
}

/** With a second core, what matters is how much of a call is left on the thread that serves requests. */
export const twoCores = (settings) =>
  onBothCores(settings, async (settings) => {
    const upstream = await startUpstream()
    const rivals = settings.rivals.filter((name) => name !== FLOOR)
    const rows = []
    for (const [name, what] of Object.entries({ small: 'small call', sse: 'small call answered by SSE' })) {
      async function measure(target, seconds, server) {
        await wrk(target, WORKLOADS[name](), { seconds: seconds * 2 })
        const before = server.threadMicroseconds()
        const loaded = await wrk(target, WORKLOADS[name](), { seconds: seconds * 2 })
        return { ...loaded, thread: (server.threadMicroseconds() - before) / loaded.correct }
      }
      const results = await race(settings, upstream, measure, { rivals })
      rows.push(
        againstPeers(`The request thread's time for a ${what}`, 'µs', results, 'thread', { atMost: [1 / 7, 1 / 8] }),
      )
      if (name === 'small')
        rows.push(againstPeers('Small calls on two shared cores', '/s', results, 'rate', { atLeast: [4, 5] }))
    }
    return rows
  })
