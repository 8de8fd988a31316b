import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { creditOf, jsonLines } from '../ledger/site.ts'
import { RpcCaller } from '../support/rpc.ts'
import { text } from '../support/upstream.ts'
import { until } from '../support/wait.ts'
import { startCluster } from './cluster.ts'
import { psql } from './database.js'

const PRICE = 100
let cluster: Awaited<ReturnType<typeof startCluster>>
beforeAll(async () => {
  cluster = await startCluster()
}, 90_000)
afterAll(() => cluster?.stop())

const newKey = async (line: string): Promise<string> => (await cluster.json(`keys create ${line}`)).key
const onEveryNode = (key: string) => Promise.all(cluster.nodes.map((node) => node.caller(key).call('echo')))
const openHolds = () => Number(psql(cluster.database.url, 'SELECT count(*) FROM holds'))

/** Every call's receipt, from an export that verifies as the whole ledger. */
async function verifiedReceipts() {
  const file = join(cluster.operator.folder, `export-${Date.now()}.jsonl`)
  await cluster.operator.ok(['receipts', 'export', '-o', file])
  await cluster.operator.ok(['receipts', 'verify', '--complete', file])
  return jsonLines(readFileSync(file, 'utf8')).filter(({ kind }) => kind === 'mcp_call')
}

/** Calls through nginx without pause, with keys that share their parents' budgets and are spread over the nodes. */
async function startLoad(parents: string[]) {
  const { url } = cluster
  const delegate = async (parent: string) =>
    (await new RpcCaller(`${url}/v1/keys/delegate`, parent).send('{"name":"child"}')).json.key
  const keys = await Promise.all(parents.flatMap((parent) => Array.from({ length: 16 }, () => delegate(parent))))
  const load = { receipts: [], failures: [] as string[], isGoing: true }
  const loops = keys.map(async (key) => {
    for (const caller = new RpcCaller(`${url}/v1/mcp/servers/demo`, key); load.isGoing; await sleep(5)) {
      const tag = crypto.randomUUID()
      const params = { name: 'echo', arguments: { tag }, _meta: { sable_run_id: tag } }
      const answer = await caller.request('tools/call', params).catch(() => undefined)
      if (answer?.receipt) load.receipts.push(answer.receipt)
      if (answer?.status === 200) continue
      load.failures.push(answer?.code ?? 'no answer')
      await sleep(100)
    }
  })
  return Object.assign(load, {
    /** Resolves once this node has served more calls. */
    async servedBy(node: string) {
      const before = load.receipts.length
      await until(() =>
        expect(load.receipts.slice(before).filter(({ node_id }) => node_id === node).length).toBeGreaterThan(20),
      )
    },
    async stop() {
      load.isGoing = false
      await Promise.all(loops)
    },
  })
}

describe('three nodes', { timeout: 180_000 }, () => {
  test('share a budget and a rate exactly, each with a chain of its own', async () => {
    for (const [limit, code] of [
      ['--budget 0.006', 'budget_exceeded'],
      ['--rate 60/min', 'rate_limited'],
    ]) {
      const key = await newKey(`${code} ${limit}`)
      const first = await onEveryNode(key)
      const answers = [first, ...(await Promise.all(Array.from({ length: 39 }, () => onEveryNode(key))))].flat()
      expect(answers.filter(({ status }) => status === 200)).toHaveLength(60)
      expect(answers.filter((answer) => answer.code === code)).toHaveLength(60)
    }
    expect(cluster.upstream.calls()).toHaveLength(120)
    expect(new Set((await verifiedReceipts()).map(({ node_id }) => node_id))).toEqual(new Set('abc'))
  })

  test('apply a pause, its end and a revocation to the very next request on each', async () => {
    const { id, key } = await cluster.json('keys create brief')
    const { token } = await cluster.json('session')
    const admin = (method: string, path: string, body?: string) =>
      new RpcCaller(cluster.nodes[0].running.url + path, token).send(body, { method })
    const codes = async () => (await onEveryNode(key)).map(({ code }) => code)
    for (let round = 0; round < 10; round++) {
      await admin('POST', '/v1/kill-switch', '{"paused":true}')
      expect(await codes()).toEqual(Array(3).fill('paused'))
      await admin('POST', '/v1/kill-switch', '{"paused":false}')
      expect(await codes()).toEqual(Array(3).fill(undefined))
    }
    await admin('DELETE', `/v1/keys/${id}`)
    for (const node of cluster.nodes) expect((await node.caller(key).request('tools/list')).code).toBe('key_revoked')
  })

  test('let an approval be read and decided elsewhere, with its arguments never in the database', async () => {
    psql(cluster.database.url, "ALTER SYSTEM SET log_statement = 'all'")
    psql(cluster.database.url, 'SELECT pg_reload_conf()')
    const answer = cluster.nodes[1].caller(await newKey('asking')).call('add', { note: 'private-words' })
    const { id } = await until(async () => (await cluster.json('approvals list')).data[0] ?? expect.unreachable())
    expect(JSON.stringify(await cluster.json(`approvals show ${id}`))).toContain('private-words')
    await cluster.json(`approvals approve ${id}`)
    expect((await answer).receipt).toMatchObject({ node_id: 'b', status: 'ok', approval: { id } })
    psql(cluster.database.url, 'ALTER SYSTEM RESET log_statement')
    psql(cluster.database.url, 'SELECT pg_reload_conf()')
    const statements = readFileSync(cluster.database.log, 'utf8')
    expect([statements.includes('pg_notify'), statements.includes('private-words')]).toEqual([true, false])
  })

  test("settle a dead node's call within 10 s, and spare a suspended one's", async () => {
    const [key, [dying, suspended]] = [await newKey('stranded'), cluster.nodes]
    const calls = []
    for (const node of [dying, suspended]) {
      const arrival = cluster.upstream.next()
      calls.push({
        answer: node
          .caller(key)
          .call('echo')
          .catch(() => undefined),
        seen: await arrival,
      })
    }
    suspended.running.child.kill('SIGSTOP')
    await dying.running.stop('SIGKILL')
    const killedAt = Date.now()
    try {
      await expect.poll(openHolds, { interval: 250 }).toBe(1)
      await sleep(1500)
    } finally {
      suspended.running.child.kill('SIGCONT')
    }
    calls[1].seen.reply(text('done'))
    expect((await calls[1].answer).receipt).toMatchObject({ status: 'ok', node_id: 'b' })
    const [interrupted, ...others] = (await verifiedReceipts()).filter(({ status }) => status === 'interrupted')
    expect([interrupted.node_id, others]).toEqual(['c', []])
    expect(Date.parse(interrupted.created_at) - killedAt).toBeLessThan(10_000)
    await dying.start()
  })

  test('keep a call in flight through a crash of the database, refuse others meanwhile, and resume', async () => {
    const [key, [node]] = [await newKey('outage'), cluster.nodes]
    const arrival = cluster.upstream.next()
    const answer = node.caller(key).call('echo')
    const seen = await arrival
    cluster.database.stop('immediate')
    expect((await onEveryNode(key)).map(({ status, code }) => `${status} ${code}`)).toEqual(
      Array(3).fill('503 ledger_unavailable'),
    )
    expect((await fetch(`${node.running.url}/healthz`)).status).toBe(503)
    // Longer than the grace period, and with one node slow to come back.
    await sleep(6000)
    node.running.child.kill('SIGSTOP')
    cluster.database.start()
    await sleep(2500)
    node.running.child.kill('SIGCONT')
    await sleep(5000)
    seen.reply(text('done'))
    expect((await answer).receipt).toMatchObject({ status: 'ok' })
    expect((await onEveryNode(key)).map(({ status }) => status)).toEqual([200, 200, 200])
  })

  test('fail no call during a rolling restart', async () => {
    const load = await startLoad([await newKey('rolling-1'), await newKey('rolling-2')])
    for (const [index, node] of cluster.nodes.entries()) {
      await load.servedBy('abc'[index])
      expect((await node.running.stop()).code).toBe(0)
      await node.start()
      await load.servedBy('abc'[index])
    }
    await load.stop()
    expect(load.failures).toEqual([])
  })

  test('overspend nothing and lose no receipt, with nodes killed and the database restarted under load', async () => {
    const [ample, tight] = [
      await cluster.json('keys create ample --budget 100'),
      await cluster.json('keys create tight --budget 0.03'),
    ]
    const before = cluster.upstream.calls().length
    const load = await startLoad([ample.key, ample.key, tight.key])
    for (const [index, node] of cluster.nodes.entries()) {
      await load.servedBy('abc'[index])
      await node.running.stop('SIGKILL')
      await node.start()
      await load.servedBy('abc'[index])
      if (index === 2) break
      cluster.database.stop(['fast', 'immediate'][index])
      await sleep(500)
      cluster.database.start()
    }
    await until(() => expect(load.failures).toContain('budget_exceeded'))
    await load.stop()
    await expect.poll(openHolds, { interval: 250 }).toBe(0)

    const tags = cluster.upstream
      .calls()
      .slice(before)
      .map(({ message }) => message.params.arguments.tag)
    const receipts = await verifiedReceipts()
    const byTag = new Map()
    for (const receipt of receipts) byTag.set(receipt.run_id, [...(byTag.get(receipt.run_id) ?? []), receipt])
    expect(new Set(tags).size).toBe(tags.length)
    expect(tags.filter((tag) => byTag.get(tag)?.length !== 1 || byTag.get(tag)[0].cost_micro_usd !== PRICE)).toEqual([])
    for (const receipt of load.receipts) expect(byTag.get(receipt.run_id)).toEqual([receipt])
    expect(load.failures).toContain('ledger_unavailable')

    for (const [{ id, key }, budget] of [
      [ample, 100_000_000],
      [tight, 30_000],
    ]) {
      const family = psql(cluster.database.url, `SELECT id FROM keys WHERE root_id = '${id}'`)
      const spent = receipts
        .filter(({ key_id }) => family.includes(key_id))
        .reduce((sum, each) => sum + each.cost_micro_usd, 0)
      expect(spent).toBeLessThanOrEqual(budget)
      expect(await creditOf(cluster, key)).toBe(budget - spent)
    }
  })
})
