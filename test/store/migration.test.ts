import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gunzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { usage } from '../../src/admin/ledger/usage.ts'
import { checkCall } from '../../src/admin/policies/check.ts'
import { spentIn } from '../../src/policy/spending.ts'
import { FileLiveness } from '../../src/store/db/sqlite/liveness.ts'
import { hashSecret } from '../../src/store/ids.ts'
import { exported } from '../ledger/site.ts'
import { ON_POSTGRES } from '../support/home.ts'
import { adminOf, newHome } from './fixture.ts'
import facts from './release-1/facts.json'

function releasedHome() {
  const made = newHome()
  mkdirSync(made.home.path, { mode: 0o700 })
  writeFileSync(join(made.home.path, 'master.key'), facts.master_key)
  for (const name of ['sablegw.db', 'sablegw.db-wal'])
    writeFileSync(
      join(made.home.path, name),
      gunzipSync(readFileSync(new URL(`release-1/${name}.gz`, import.meta.url))),
    )
  return made
}

test.skipIf(ON_POSTGRES)('a home of the first release opens whole, and permits nothing new', async () => {
  const store = await releasedHome().open()
  const { verdict, records } = await exported(store)
  expect(verdict, verdict.message).toMatchObject({ outcome: 'intact' })
  expect(records.slice(0, -1).map(({ seq, kind, signature }) => `${seq} ${kind} ${signature}`)).toEqual(facts.records)
  expect(records.at(-1)).toMatchObject({ status: 'interrupted', cost_micro_usd: 100, node_id: 'gateway' })
  expect((await usage(adminOf(store), {})).total).toMatchObject(facts.usage)
  expect((await usage(adminOf(store), { by: 'run' })).data).toContainEqual(
    expect.objectContaining({ id: 'nightly', calls: 2, refusals: 1 }),
  )

  const [coder, child, leaked] = await Promise.all(
    Object.values(facts.keys).map((key) => store.keys.byHash(hashSecret(key))),
  )
  expect(spentIn(await store.meters.read(coder.id), 'total', Date.now())).toBe(300)
  expect(await store.keys.countLiveUnder(coder.id, Date.now())).toBe(1)
  const verdictOf = async ({ id }, tool) => (await checkCall(adminOf(store), { key: id, server: 'demo', tool })).code
  const asked = [verdictOf(child, 'get*'), verdictOf(child, 'get_secret'), verdictOf(leaked, 'echo')]
  expect(await Promise.all(asked)).toEqual([null, 'policy_denied', 'key_revoked'])
  const server = await store.servers.resolve('demo')
  expect(await store.servers.target(server.id)).toMatchObject({
    headers: { authorization: 'Bearer a-credential-for-the-upstream' },
  })
  expect(await store.sessions.belongsTo(coder, server.id, 'session-1')).toBe(true)
})

test.skipIf(ON_POSTGRES)('it is not upgraded under an older gateway that is still running', async () => {
  const { home, open } = releasedHome()
  const older = new FileLiveness(join(home.path, 'locks'))
  await older.enter('proc_older')
  await expect(open().finally(() => older.leave())).rejects.toThrow(/An older sablegw is still running/)
  expect(await (await open()).keys.live()).toHaveLength(2)
})
