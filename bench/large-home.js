import { createHash } from 'node:crypto'
import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import Database from 'better-sqlite3'
import { bearer, MCP_HEADERS } from './client.js'
import { OUTPUT, output } from './processes.js'
import { Sablegw } from './systems/sablegw.js'
import { callBody, N, WORKLOADS } from './workloads.js'
import { wrk } from './wrk.js'

const KEYS = 10_000
const CALLS_PER_RUN = 10
const IN_A_NEW_RUN = { body: callBody('small', { meta: `,"_meta":{"sable_run_id":"task-${N}"}` }) }
const storeOf = (home) => join(home, 'sablegw.db')

/**
 * A gateway on a copy of a home that holds `settings.receipts` receipts, a tenth as many runs, and 10,000 keys. The home is
 * filled once, by real calls, and kept until the schema changes.
 */
export async function startOnLargeHome(settings, upstream) {
  const cache = join(OUTPUT, `large-home-${settings.receipts}`)
  const cached = join(cache, await schemaHash(settings))
  if (!existsSync(cached)) {
    const home = await fill(settings, upstream)
    rmSync(cache, { recursive: true, force: true })
    mkdirSync(cache)
    renameSync(home, cached)
  }
  const gateway = new Sablegw(settings)
  cpSync(cached, gateway.home, { recursive: true })
  // Or the kernel would still be writing the copy out while we measure.
  await output(['sync', storeOf(gateway.home)])
  const { key, receipts } = JSON.parse(readFileSync(join(cached, 'bench.json')))
  Object.assign(gateway, { key, answered: receipts })
  await gateway.serve()
  await gateway.admin('PATCH', '/v1/mcp-servers/mock', { url: upstream.url })
  return { gateway, bytesPerCall: statSync(storeOf(cached)).size / receipts }
}

async function createKeys(gateway) {
  const keys = []
  while (keys.length < KEYS) {
    const json = { name: `agent-${keys.length}`, budget_micro_usd: 1e10 }
    keys.push((await gateway.admin('POST', '/v1/keys', json)).key)
  }
  return keys
}

async function fill(settings, upstream) {
  const gateway = await Sablegw.start(settings, upstream)
  const keys = await createKeys(gateway)
  const target = await gateway.target({ headers: keys.map((key) => ({ ...MCP_HEADERS, ...bearer(key) })) })
  for (let [rate, runs] = [Number.POSITIVE_INFINITY, 0]; gateway.answered < settings.receipts; ) {
    console.error(`Filling a ledger, once: ${gateway.answered} of ${settings.receipts} calls`)
    const seconds = Math.min(20, 1 + (settings.receipts - gateway.answered) / rate)
    rate = (await wrk(target, WORKLOADS.small(), { seconds, connections: 256 })).rate
    while (runs < gateway.answered / CALLS_PER_RUN) {
      runs += (await wrk(target, IN_A_NEW_RUN, { seconds: 1, connections: 256 })).correct
    }
  }
  await gateway.server.stop()
  writeFileSync(join(gateway.home, 'bench.json'), JSON.stringify({ key: gateway.key, receipts: gateway.answered }))
  return gateway.home
}

async function schemaHash(settings) {
  const gateway = new Sablegw(settings)
  await gateway.cli('keys list')
  const store = new Database(storeOf(gateway.home))
  const schema = store.prepare('SELECT group_concat(sql) FROM sqlite_schema').pluck().get()
  store.close()
  return createHash('sha256').update(schema).digest('hex').slice(0, 12)
}
