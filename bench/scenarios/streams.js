import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { Agent, request } from 'undici'
import { bearer, openSession, send } from '../client.js'
import { absolute, figure } from '../rows.js'
import { Sablegw } from '../systems/sablegw.js'
import { startUpstream } from '../systems/upstream.js'
import { WORKLOADS } from '../workloads.js'
import { wrk } from '../wrk.js'

const STREAMS_PER_KEY = 100

/** 10,000, unless the limit on open files is too low: each stream takes two. */
function mostStreams() {
  const limit = Number(readFileSync('/proc/self/limits', 'utf8').match(/Max open files +(\d+)/)[1])
  return Math.min(10_000, Math.floor((limit - 1000) / 2 / STREAMS_PER_KEY) * STREAMS_PER_KEY)
}

export async function streams(settings) {
  const upstream = await startUpstream()
  const gateway = await Sablegw.start(settings, upstream)
  const dispatcher = new Agent({ bodyTimeout: 0 })
  const listeners = []
  const rows = []
  try {
    for (const count of [1000, mostStreams()]) {
      while (listeners.length < count) listeners.push(...(await openStreams(gateway, dispatcher, listeners.length)))
      const { rate } = await wrk(await gateway.target(), WORKLOADS.small(), settings)
      await expectAllToHear(upstream, listeners)
      const figures = { sablegw: gateway.server.peakMemory() }
      const target = { atMost: count === 1000 ? [250] : undefined, note: `no errors, at ${figure(rate)} calls/s` }
      rows.push(absolute(`Peak memory with ${figure(count)} open streams, under load`, 'MB', figures, target))
    }
  } finally {
    await dispatcher.destroy()
  }
  await gateway.finish()
  return rows
}

/** A new key's worth of sessions, each with its listening stream. */
async function openStreams(gateway, dispatcher, number) {
  const { key } = await gateway.admin('POST', '/v1/keys', { name: `listener-${number}` })
  const open = async () => {
    const headers = await openSession(gateway.url, bearer(key))
    const { statusCode, body } = await request(gateway.url, { headers, dispatcher })
    assert.equal(statusCode, 200, 'A listening stream was refused')
    const listener = { text: '' }
    body.on('data', (chunk) => {
      listener.text += chunk
    })
    // A stream that breaks shows by not hearing the broadcast.
    body.on('error', () => {})
    return listener
  }
  return Promise.all(Array.from({ length: STREAMS_PER_KEY }, open))
}

async function expectAllToHear(upstream, listeners) {
  for (const listener of listeners) listener.text = ''
  await send(`${upstream.origin}/broadcast`, {})
  const deaf = () => listeners.filter(({ text }) => !text.includes('broadcast')).length
  for (let waits = 0; deaf() > 0 && waits < 100; waits++) await sleep(100)
  assert.equal(deaf(), 0, `${deaf()} of ${listeners.length} streams did not relay a notification`)
}
