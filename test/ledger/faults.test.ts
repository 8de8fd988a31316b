import { execFileSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { openSqlite } from '../../src/store/db/sqlite/driver.ts'
import { ON_POSTGRES } from '../support/home.ts'
import type { RpcCaller } from '../support/rpc.ts'
import { text } from '../support/upstream.ts'
import { creditOf, siteForEachTest, sqliteTest } from './site.ts'

const site = siteForEachTest()

const times = <T>(count: number, work: () => Promise<T>) => Promise.all(Array.from({ length: count }, work))

/** Starts a call, and resolves once the upstream has it. */
async function inFlight(caller: RpcCaller) {
  const arrival = site.upstream.next()
  const answer = caller.call('echo').catch(() => undefined)
  return { answer, seen: await arrival }
}

test('after kill -9 under load, every receipt and every forwarded call is in a whole chain', async () => {
  const key = await site.key('agent --budget 1')
  const received = []
  let tags = 0
  for (const callsBeforeKill of [20, 75, 130]) {
    const gateway = await site.home.serve()
    const killAt = site.upstream.calls().length + callsBeforeKill
    site.upstream.on['tools/call'] = (seen) => {
      if (site.upstream.calls().length === killAt) gateway.child.kill('SIGKILL')
      else seen.reply(text('done'))
    }
    const caller = site.caller(gateway, key)
    await times(16, async () => {
      for (;;) {
        const tag = String(++tags)
        const params = { name: 'echo', arguments: { tag }, _meta: { sable_run_id: tag } }
        const answer = await caller.request('tools/call', params).catch(() => undefined)
        if (!answer) return
        received.push(answer.receipt)
      }
    })
    await gateway.exited
  }

  const gateway = await site.home.serve()
  // On PostgreSQL a node counts as dead only after a grace period.
  await expect.poll(() => site.withStore(({ ledger }) => ledger.openHolds())).toEqual([])
  const receipts = await site.verified()
  const byTag = new Map(receipts.map((receipt) => [receipt.run_id, receipt]))
  expect(byTag.size).toBe(receipts.length)
  expect(received.length).toBeGreaterThan(100)
  for (const receipt of received) expect(byTag.get(receipt.run_id)).toEqual(receipt)
  expect(site.upstream.calls().filter(({ message }) => !byTag.has(message.params.arguments.tag))).toEqual([])
  expect(receipts.filter(({ status }) => status === 'interrupted').length).toBeGreaterThanOrEqual(3)
  expect(await creditOf(gateway, key)).toBe(1_000_000 - 100 * receipts.length)
  expect((await site.do('usage')).total.cost_micro_usd).toBe(100 * receipts.length)
})

test('two gateways on one home share a budget exactly, and one chain', async () => {
  const key = await site.key('agent --budget 0.01')
  const callers = (await times(2, () => site.home.serve())).map((gateway) => site.caller(gateway, key))
  const served = [0, 0]
  // Each takes one call first, so that neither can spend it all before the other has begun.
  for (const [index, caller] of callers.entries()) served[index] += Number((await caller.call('echo')).status === 200)
  const spend = async (index: number) => {
    let answer = await callers[index].call('echo')
    for (; answer.status === 200; answer = await callers[index].call('echo')) served[index]++
    return answer.code
  }
  const endings = await Promise.all([0, 1, 0, 1, 0, 1, 0, 1].map(spend))
  expect(new Set(endings)).toEqual(new Set(['budget_exceeded']))
  expect(served[0] + served[1]).toBe(100)
  expect(Math.min(...served)).toBeGreaterThan(1)
  expect(site.upstream.calls()).toHaveLength(100)
  expect(await site.verified()).toHaveLength(100)
})

test("recovery settles a dead process's call and spares a live one's, even while that is suspended", async () => {
  const key = await site.key('agent')
  const [living, dying] = await times(2, () => site.home.serve())
  const spared = await inFlight(site.caller(living, key))
  await inFlight(site.caller(dying, key))
  await dying.stop('SIGKILL')
  await expect.poll(() => site.withStore(({ presence }) => presence.others())).toHaveLength(1)
  living.child.kill('SIGSTOP')
  const meanwhile = await site.verified().finally(() => living.child.kill('SIGCONT'))
  expect(meanwhile).toMatchObject([{ status: 'interrupted', cost_micro_usd: 100 }])

  spared.seen.reply(text('done'))
  const { receipt } = await spared.answer
  expect(await site.verified()).toEqual([...meanwhile, { ...receipt, status: 'ok' }])
})

type Gateway = Awaited<ReturnType<typeof site.home.serve>>

/** `breakStore` returns the way to mend it. */
async function survivesOutage(breakStore: (gateway: Gateway) => () => void) {
  const gateway = await site.home.serve()
  const key = await site.key('agent --budget 1')
  const caller = site.caller(gateway, key)
  const running = await inFlight(caller)
  const mend = breakStore(gateway)
  running.seen.reply(text('done'))
  const [withheld, refused] = await Promise.all([running.answer, caller.call('add')]).finally(mend)
  expect(withheld).toMatchObject({ status: 503, code: 'ledger_unavailable', text: expect.stringMatching(/tool ran/) })
  expect(withheld.text).not.toContain('done')
  expect(refused).toMatchObject({ status: 503, code: 'ledger_unavailable', text: expect.stringMatching(/did not run/) })
  expect(site.upstream.calls()).toHaveLength(1)

  expect((await caller.call('echo')).receipt).toMatchObject({ status: 'ok' })
  await expect.poll(() => site.verified()).toMatchObject([{ status: 'ok' }, { status: 'ok' }])
  expect(await creditOf(gateway, key)).toBe(1_000_000 - 200)
}

sqliteTest('a locked store refuses calls, and service resumes by itself', () =>
  survivesOutage(() => {
    const other = openSqlite(site.inHome('sablegw.db'))
    other.exec('BEGIN IMMEDIATE')
    return () => other.close()
  }),
)

// Only Linux can change the limits of a running process.
test.runIf(process.platform === 'linux' && !ON_POSTGRES)(
  'a disk that takes no more refuses calls, and service resumes by itself',
  () =>
    survivesOutage(({ child }) => {
      const limitFileSize = (bytes: string) => execFileSync('prlimit', [`--pid=${child.pid}`, `--fsize=${bytes}:`])
      limitFileSize('1')
      return () => limitFileSize('unlimited')
    }),
)

// A node on PostgreSQL serves its open connections a little longer, while the balancer moves on.
test.skipIf(ON_POSTGRES)('SIGTERM lets a call in flight finish, and takes no new one', async () => {
  const gateway = await site.home.serve()
  const caller = site.caller(gateway, await site.key('agent'))
  const { answer, seen } = await inFlight(caller)
  const stopped = gateway.stop()
  await gateway.waitFor(/Stopping/)
  const late = await caller.call('add').then(
    ({ status }) => status,
    ({ cause }) => cause.code,
  )
  // A connection that races the listener's closing is reset, not refused.
  expect([503, 'ECONNREFUSED', 'ECONNRESET']).toContain(late)
  seen.reply(text('done'))
  const { receipt } = await answer
  expect((await stopped).code).toBe(0)
  expect(site.upstream.calls()).toHaveLength(1)
  expect(await site.verified()).toEqual([{ ...receipt, status: 'ok' }])
})

test('a flood of refusals is counted under its run without filling the disk, and other keys go on', async () => {
  const gateway = await site.home.serve()
  const [flooder, other] = [
    site.caller(gateway, await site.key('flooder')),
    site.caller(gateway, await site.key('other')),
  ]
  const refuse = async (sable_run_id: string) =>
    expect((await flooder.request('tools/call', { name: 'secret', _meta: { sable_run_id } })).code).toBe(
      'policy_denied',
    )
  await times(20, async () => {
    for (let sent = 0; sent < 35; sent++) await refuse('flood')
  })
  await refuse('next')
  expect((await other.call('echo')).receipt.status).toBe('ok')
  await other.call('secret')
  await gateway.stop()

  expect(site.upstream.calls()).toHaveLength(1)
  const refusals = await site.verified('mcp_refusal')
  expect(refusals.filter(({ count }) => !count)).toHaveLength(600 + 1)
  expect(refusals.length).toBeLessThan(620)
  expect((await site.do('usage --by run')).data).toMatchObject([
    { id: null, calls: 1, refusals: 1 },
    { id: 'flood', refusals: 700 },
    { id: 'next', refusals: 1 },
  ])
})
