import { copyFileSync, rmSync } from 'node:fs'
import { expect } from 'vitest'
import { siteForEachTest, sqliteTest } from './site.ts'

const site = siteForEachTest()
const storeFile = () => site.inHome('sablegw.db')
const storeFinding = async () => (await site.do('doctor')).data.find(({ check }) => check === 'store')
const statuses = async () => (await site.do('keys list')).data.map(({ status }) => status)

/** Leaves the newest calls in SQLite's log. */
async function callAndCrash(key: string) {
  const gateway = await site.home.serve()
  const { receipt } = await site.caller(gateway, key).call('echo')
  await gateway.stop('SIGKILL')
  return receipt
}

sqliteTest('doctor names a deleted store, and a restore says how far it had run', async () => {
  await site.do('backup ./b')
  await site.key('later')
  rmSync(storeFile())
  expect(await storeFinding()).toMatchObject({ status: 'failed', detail: expect.stringMatching(/is gone.*restore/) })
  expect(await site.do('restore ./b')).toMatchObject({ chains: [{ backup_seq: 1, abandoned_seq: 2 }], compared: false })
  expect(await storeFinding()).toMatchObject({ status: 'ok' })
})

sqliteTest('an old copy that was put back takes nothing away from a newer backup', async () => {
  await site.key('leaked')
  copyFileSync(storeFile(), site.inFolder('old'))
  await site.do('keys revoke leaked')
  await site.do('servers edit demo --tools secret')
  await site.do('backup ./b')
  copyFileSync(site.inFolder('old'), storeFile())
  expect(await storeFinding()).toMatchObject({ status: 'failed', detail: expect.stringContaining('restore') })

  expect(await site.do('restore ./b')).toMatchObject({ compared: true, still_tighter: [] })
  expect(await statuses()).toEqual(['revoked'])
  expect(await site.do('servers show demo')).toMatchObject({ allowed_tools: ['secret'] })
})

sqliteTest("an old copy under the newer store's log can itself be restored, with a record of the fork", async () => {
  const key = await site.key('agent')
  copyFileSync(storeFile(), site.inFolder('old'))
  await site.do('keys create later')
  const { seq } = await callAndCrash(key)
  copyFileSync(site.inFolder('old'), storeFile())
  expect(await storeFinding()).toMatchObject({ status: 'failed', detail: expect.stringContaining('restore') })

  expect(await site.do('restore ./home/sablegw.db')).toMatchObject({
    backup_seq: 2,
    abandoned_seq: seq,
    compared: false,
  })
  expect(await site.verified('restore')).toHaveLength(1)
  expect(await statuses()).toEqual(['active'])
})
