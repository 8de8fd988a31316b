import { expect, test } from 'vitest'
import { creditOf, jsonLines, siteForEachTest, TOKEN } from '../ledger/site.ts'

const site = siteForEachTest()

test('a set-up with two nodes moves to SQLite and back, and loses nothing', async () => {
  const key = await site.key('agent --budget 0.001')
  const receipts = []
  async function callOn(env) {
    const gateway = await site.home.serve([], { env })
    receipts.push((await site.caller(gateway, key).call('echo')).receipt)
    expect(await creditOf(gateway, key)).toBe(1000 - 100 * receipts.length)
    await gateway.stop()
  }
  await callOn({ SABLE_NODE_ID: 'a' })
  await callOn({ SABLE_NODE_ID: 'b' })
  await site.do('backup ./team')

  const env = {
    SABLE_HOME: site.inFolder('laptop'),
    SABLE_DATABASE_URL: undefined,
    SABLE_MASTER_KEY_FILE: site.inHome('master.key'),
  }
  await site.ok('restore team', { env })
  await callOn(env)
  const input = (await site.ok('receipts export', { env })).stdout
  expect(jsonLines(input)).toEqual(expect.arrayContaining(receipts))
  await site.ok('receipts verify - --complete', { env, input })
  await site.ok('backup laptop.backup', { env })

  await site.do('restore ./laptop.backup')
  await callOn({ SABLE_NODE_ID: 'a' })
  expect(await site.verified()).toEqual(expect.arrayContaining(receipts))
  expect((await site.do('usage')).total).toMatchObject({ calls: 4, cost_micro_usd: 400 })
  expect(site.upstream.calls().map(({ headers }) => headers.authorization)).toEqual(Array(4).fill(`Bearer ${TOKEN}`))
})
