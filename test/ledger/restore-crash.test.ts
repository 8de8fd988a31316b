import { fileURLToPath } from 'node:url'
import { expect } from 'vitest'
import { siteForEachTest, sqliteTest } from './site.ts'

const site = siteForEachTest()
const NODE_OPTIONS = `--require ${JSON.stringify(fileURLToPath(new URL('die-at.cjs', import.meta.url)))}`

sqliteTest.each([
  [1, 'before the old store gets its second name', 0],
  [2, 'before the swap', 0],
  [3, 'before the new master key is in place', 1],
])('a restore killed at step %i, %s, leaves one whole store and can be repeated', async (step, _, restores) => {
  await site.do('backup ./b')
  await site.key('later')
  const killed = await site.run('restore b --new-master-key', { env: { NODE_OPTIONS, DIE_AT: String(step) } })
  expect(killed.code).toBe(null)

  expect(await site.verified('restore')).toHaveLength(restores)
  expect((await site.do('keys list')).data).toHaveLength(1 - restores)
  await site.do('servers test demo')

  await site.do('restore ./b')
  expect(await site.verified('restore')).toHaveLength(1)
})
