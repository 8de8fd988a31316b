import { hash } from 'node:crypto'
import { copyFileSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, beforeEach, expect, test } from 'vitest'
import { openSqlite } from '../../src/store/db/sqlite/driver.ts'
import { TempHome } from '../support/cli.ts'
import { ON_POSTGRES, openHome } from '../support/home.ts'
import { call } from './calls.ts'

let home: TempHome
beforeEach(() => {
  home = new TempHome()
})
afterEach(() => home.remove())

const inHome = (name: string) => join(home.path, name)
const sqliteTest = test.skipIf(ON_POSTGRES)
const signer = ['receipts', 'signer']

function runSql(sql: string) {
  const sqlite = openSqlite(inHome('sablegw.db'))
  sqlite.exec(sql)
  sqlite.close()
}

async function expectRefusedUntouched(cause: RegExp) {
  const contents = () => readdirSync(home.path).map((name) => [name, hash('sha256', readFileSync(inHome(name)))])
  const before = contents()
  const { code, stderr } = await home.run(signer)
  expect({ code, lines: stderr.trim().split('\n') }).toEqual({ code: 1, lines: [expect.stringMatching(cause)] })
  expect(contents()).toEqual(before)
}

sqliteTest('first use makes a private home, and says once where the master key is', async () => {
  expect((await home.ok(signer)).stderr).toContain(inHome('master.key'))
  expect((await home.ok(signer)).stderr).toBe('')
  const modes = ['', 'sablegw.db', 'master.key'].map((name) => statSync(inHome(name)).mode & 0o777)
  expect(modes).toEqual([0o700, 0o600, 0o600])
})

test('processes that race to first use agree on one store and one master key', async () => {
  const outcomes = await Promise.all(Array.from({ length: 6 }, () => home.ok(signer)))
  expect(new Set(outcomes.map(({ stdout }) => stdout)).size).toBe(1)
  expect(outcomes.filter(({ stderr }) => stderr.includes('master key'))).toHaveLength(1)
})

sqliteTest.each<[string, () => void, RegExp]>([
  ['a store from a newer version', () => runSql('PRAGMA user_version = 999'), /newer sablegw/],
  ["another program's database", () => runSql('PRAGMA application_id = 7'), /not a sablegw store/],
  ['an emptied store', () => writeFileSync(inHome('sablegw.db'), ''), /damaged/],
  ['a missing master key', () => rmSync(inHome('master.key')), /master key .* is missing/],
  ['a wrong master key', () => writeFileSync(inHome('master.key'), 'ab'.repeat(32)), /does not open this store/],
])('%s is refused untouched', async (_, spoil, cause) => {
  await home.ok(signer)
  spoil()
  await expectRefusedUntouched(cause)
})

sqliteTest(
  'a backup that is copied over the store is refused, since it would fork the chain without a record',
  async () => {
    await home.ok(signer)
    await home.ok(['backup', 'copy'])
    copyFileSync(join(home.folder, 'copy'), inHome('sablegw.db'))
    await expectRefusedUntouched(/is a backup; run "sablegw restore/)
    await home.ok(['restore', inHome('sablegw.db')])
    expect((await home.json(['receipts', 'list'])).data).toMatchObject([{ kind: 'restore' }])
  },
)

test('the master key may live outside the home, and be re-saved by an editor', async () => {
  const file = join(home.folder, 'elsewhere.key')
  const env = { SABLE_MASTER_KEY_FILE: file }
  const { stdout } = await home.ok(signer, { env })
  writeFileSync(file, `\ufeff${readFileSync(file, 'utf8').trim()}\r\n\r\n`)
  expect((await home.ok(signer, { env })).stdout).toBe(stdout)
  expect(existsSync(inHome('master.key'))).toBe(false)
})

test('a receipt with quotes and other scripts in its names is stored as it was signed', async () => {
  const store = await openHome(home.path)
  const receipt = await call(store, { tool: '"é😀\\', run_id: '{"夜": "\u2028"}' })
  await store.close()
  expect((await home.json(['receipts', 'list'])).data).toEqual([receipt])
  await home.ok(['receipts', 'verify', '-', '--complete'], { input: (await home.ok(['receipts', 'export'])).stdout })
})

test('nothing is signed on top of an edited record', async () => {
  let store = await openHome(home.path)
  await call(store)
  await store.db.query.updateTable('records').set({ cost_micro_usd: 0 }).execute()
  await store.close()
  store = await openHome(home.path)
  await expect(call(store)).rejects.toThrow(/Record 1 .* does not match its signature/)
  await store.close()
})
