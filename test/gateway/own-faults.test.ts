import { rmSync } from 'node:fs'
import { expect, onTestFinished, test, vi } from 'vitest'
import { nodeCrypto } from '../../src/receipts/node-crypto.ts'
import { openStore } from '../../src/store/open.ts'
import { Upstream } from '../../src/upstream/upstream.ts'
import { ON_POSTGRES } from '../support/home.ts'
import { text } from '../support/upstream.ts'
import { PRICE, startGateway } from './fixture.ts'

function failOnce(owner, method) {
  const spy = vi.spyOn(owner, method).mockImplementationOnce(() => {
    throw new Error('a bug')
  })
  onTestFinished(() => spy.mockRestore())
}

test('a fault before the call is sent gives its price back', async () => {
  const site = await startGateway()
  failOnce(Upstream.prototype, 'ask')
  const { receipt } = await site.agent.call('echo')
  expect(await site.store.ledger.openHolds()).toEqual([])
  expect(receipt).toMatchObject({ status: 'error', cost_micro_usd: 0 })
  expect([site.upstream.seen, await site.spent()]).toEqual([[], 0])
  expect(site.faults.splice(0)).toMatchObject([{ message: 'a bug' }])
})

test('a fault after the tool ran is settled as an interruption, and does not claim that nothing ran', async () => {
  const site = await startGateway()
  const [held, calling] = [site.upstream.next(), site.agent.call('echo')]
  const seen = await held
  failOnce(nodeCrypto, 'sha256')
  seen.reply(text('ran'))
  const { json, receipt } = await calling
  expect(await site.store.ledger.openHolds()).toEqual([])
  expect(json.error.message).toContain('may have run')
  expect(receipt).toMatchObject({ status: 'interrupted', cost_micro_usd: PRICE })
  expect(site.faults.splice(0)).toMatchObject([{ message: 'a bug' }])
})

test.skipIf(ON_POSTGRES)(
  'a result is withheld if another process took this one for dead and settled the call',
  async () => {
    const site = await startGateway()
    const [held, calling] = [site.upstream.next(), site.agent.call('echo')]
    const seen = await held
    rmSync(site.store.home.locksFolder, { recursive: true })
    await (await openStore(site.store.home)).close()
    seen.reply(text('ran'))
    const { json, code } = await calling
    expect([json.result, code]).toEqual([undefined, 'ledger_unavailable'])
    expect(await site.records('mcp_call')).toMatchObject([{ status: 'interrupted' }])
    expect(site.faults.splice(0)).toMatchObject([{ message: expect.stringContaining('locks') }])
  },
)

test('background work that fails is a fault while the gateway serves, and none once it has stopped', async () => {
  const site = await startGateway()
  const nextRound = () =>
    new Promise((begun) => {
      vi.spyOn(site.store, 'freshRevision').mockImplementationOnce(() => new Promise((_, fail) => begun(fail)))
    })
  const failServing = await nextRound()
  failServing(new Error('a bug'))
  const failStopped = await nextRound()
  expect(site.faults.splice(0)).toMatchObject([{ message: 'a bug' }])
  await site.restart()
  failStopped(new Error('the store is closed'))
  await nextRound().then((fail) => fail(new Error('another bug')))
  await expect.poll(() => site.faults).not.toEqual([])
  expect(site.faults.splice(0)).toMatchObject([{ message: 'another bug' }])
})
