// The store in a durable PostgreSQL on this machine, which shares both cores with the nodes and the load.
import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import pg from 'pg'
import { newSchema, startDatabase } from '../../test/postgres/database.js'
import { ALLOWED_TOOLS } from '../mock/payloads.js'
import { onBothCores, output, scratchPath } from '../processes.js'
import { absolute, againstPeers, figure } from '../rows.js'
import { FLOOR, startRival } from '../systems/rivals.js'
import { Sablegw } from '../systems/sablegw.js'
import { startUpstream } from '../systems/upstream.js'
import { WORKLOADS } from '../workloads.js'
import { warmWrk, wrk } from '../wrk.js'

const SMALL = WORKLOADS.small()
let schemas = 0

class Node extends Sablegw {
  constructor(settings, variables) {
    super({ ...settings, launcher: ['env', ...variables] })
  }

  cli(words, ...args) {
    return output([...this.settings.launcher, ...this.command(words, ...args)])
  }
}

/** Nodes on a new store. `via` is another port to reach the database by. */
async function startNodes(settings, { database, upstream }, count, via) {
  const url = newSchema(database.url, `bench_${++schemas}`).replace(/:\d+\//, (port) => (via ? `:${via}/` : port))
  const shared = [`SABLE_DATABASE_URL=${url}`, `SABLE_MASTER_KEY_FILE=${scratchPath('master.key')}`]
  const nodes = Array.from({ length: count }, (_, index) => new Node(settings, [...shared, `SABLE_NODE_ID=n${index}`]))
  await nodes[0].cli('servers add mock --allow-private --tools', ALLOWED_TOOLS.join(), upstream.url)
  for (const [index, node] of nodes.entries()) {
    node.key = await node.createKey(`key-${index} --budget 100000`)
    await node.serve()
  }
  return nodes
}

async function stopNodes([first, ...others]) {
  for (const node of others) {
    await node.server.stop()
    first.answered += node.answered
  }
  await first.finish()
}

function withDatabase(work) {
  return (settings) =>
    onBothCores(settings, async (settings) => {
      const [database, upstream] = [await startDatabase(), await startUpstream()]
      return work(settings, { database, upstream }).finally(() => database.remove())
    })
}

export const postgres = withDatabase(async (settings, services) => {
  const seconds = settings.seconds * 2
  const [node] = await startNodes(settings, services, 1)
  const results = { sablegw: await warmWrk(await node.target(), SMALL, { seconds }) }
  await stopNodes([node])
  for (const name of settings.rivals.filter((name) => name !== FLOOR)) {
    const rival = await startRival(name, settings, services.upstream)
    results[name] = await warmWrk(await rival.target(), SMALL, { seconds })
    await rival.finish()
  }
  return [
    againstPeers('Small calls on PostgreSQL', '/s', results, 'rate', { atLeast: [2] }),
    ...(await roundTrips(settings, services)),
  ]
})

/** Counted by a relay, in a run of its own: a round trip begins whenever the node speaks after the database has. */
async function roundTrips(settings, services) {
  let trips = 0
  const relay = createServer({ noDelay: true }, (client) => {
    const server = connect({ host: '127.0.0.1', port: new URL(services.database.url).port, noDelay: true })
    let isAnswered = true
    client.on('data', () => {
      if (isAnswered) trips++
      isAnswered = false
    })
    server.on('data', () => (isAnswered = true))
    client
      .on('error', () => {})
      .pipe(server.on('error', () => {}))
      .pipe(client)
  })
  await once(relay.listen(0, '127.0.0.1').unref(), 'listening')
  const [node] = await startNodes(settings, services, 1, relay.address().port)
  const rows = []
  for (const connections of [1, 32]) {
    const target = await node.target()
    trips = 0
    const { correct } = await wrk(target, SMALL, { seconds: settings.seconds, connections })
    rows.push(
      absolute(`Database round trips for a call, ${connections} at a time`, '', { sablegw: trips / correct }, {}),
    )
  }
  await stopNodes([node])
  relay.close()
  return rows
}

/** Each node gets 32 connections, with one key for all of them or a key for each. */
export const cluster = withDatabase(async (settings, services) => {
  const rows = []
  for (const count of [1, 2, 3]) {
    const nodes = await startNodes(settings, services, count)
    for (const isShared of count === 1 ? [true] : [true, false]) {
      const targets = await Promise.all(nodes.map((node) => node.target({ key: (isShared ? nodes[0] : node).key })))
      const load = () => Promise.all(targets.map((target) => wrk(target, SMALL, settings)))
      await load()
      const [results, waiting] = await Promise.all([load(), lockWaits(services.database, settings.seconds)])
      const label = `Nodes: ${count}, ${isShared ? 'one budget' : 'a budget each'}`
      const note = `a node waits for a lock ${figure((100 * waiting) / count)}% of the time`
      rows.push(absolute(label, '/s', { sablegw: results.reduce((sum, { rate }) => sum + rate, 0) }, { note }))
    }
    await stopNodes(nodes)
  }
  return rows
})

/** How many sessions wait for a lock, on average. */
async function lockWaits({ url }, seconds) {
  const client = new pg.Client({ connectionString: url })
  await client.connect()
  let [samples, waiting] = [0, 0]
  for (const end = Date.now() + seconds * 1000; Date.now() < end; samples++, await sleep(20))
    waiting += (await client.query("SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock'")).rowCount
  await client.end()
  return waiting / samples
}
