import { chmodSync, existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { engineEnv, storedBytes } from '../support/home.ts'
import { tool } from '../support/upstream.ts'
import { creditOf, siteForEachTest, sqliteTest, TOKEN } from './site.ts'

const site = siteForEachTest()

test('a prune beside a running gateway keeps totals, budgets and a chain that verifies', async () => {
  const key = await site.key('agent --budget 0.001')
  const gateway = await site.home.serve()
  const caller = site.caller(gateway, key)
  const { receipt: old } = await caller.call('echo')
  await expect.poll(Date.now).toBeGreaterThan(Date.parse(old.created_at))
  const { receipt: kept } = await caller.call('echo')

  const expected = { count: old.seq, through_seq: old.seq }
  expect(await site.json(`prune --before ${kept.created_at} --dry-run`)).toMatchObject(expected)
  expect(await site.json(`prune --before ${kept.created_at}`)).toMatchObject(expected)
  expect(await site.json(`prune --before ${kept.created_at}`)).toMatchObject({ count: 0 })
  expect(await site.verified()).toEqual([kept])
  expect(storedBytes(site.home.path).includes(old.signature)).toBe(false)

  await site.ok('prune --before 2999-01-01')
  const { receipt: later } = await caller.call('echo')
  expect(await site.verified()).toEqual([later])
  expect((await site.do('usage')).total).toMatchObject({ calls: 3, cost_micro_usd: 300 })
  expect(await creditOf(gateway, key)).toBe(700)
})

sqliteTest('a prune that died before deleting its rows leaves a chain that verifies', async () => {
  await site.key('agent')
  await site.sql("CREATE TRIGGER dies BEFORE DELETE ON records BEGIN SELECT raise(ABORT, 'died'); END")
  expect((await site.run('prune --before 2999-01-01')).code).toBe(1)
  expect(await site.verified('admin')).toEqual([])
  await site.ok('backup')
})

test('a running gateway follows both rotations, and old receipts still verify', async () => {
  const caller = site.caller(await site.home.serve(), await site.key('agent'))
  const { receipt: before } = await caller.call('echo')
  const oldKey = readFileSync(site.inHome('master.key'), 'utf8')
  const { retired_key } = await site.do('rotate master-key')
  const { signer } = await site.do('rotate signing-key')
  const { receipt: after } = await caller.call('echo')

  expect(after.signer).toBe(signer)
  expect(before.signer).not.toBe(signer)
  expect(await site.verified()).toEqual([before, after])
  expect(site.upstream.calls().at(-1).headers.authorization).toBe(`Bearer ${TOKEN}`)
  expect(readFileSync(retired_key, 'utf8')).toBe(oldKey)
  const withOldKey = await site.run('usage', { env: { SABLE_MASTER_KEY_FILE: retired_key } })
  expect(withOldKey.stderr).toContain('does not open this store')
})

test.each([
  ['while writing the new key', 'ab12'],
  ['before sealing the store', 'ab'.repeat(32)],
])('a rotation that died %s leaves the old key in force', async (_, pending) => {
  const key = readFileSync(site.inHome('master.key'), 'utf8')
  writeFileSync(site.inHome('master.key.next'), pending)
  await site.do('servers test demo')
  expect(readFileSync(site.inHome('master.key'), 'utf8')).toBe(key)
  await site.do('rotate master-key')
  await site.ok('doctor')
})

test('a rotation that died after sealing the store is finished by the next command', async () => {
  const { retired_key } = await site.do('rotate master-key')
  const key = readFileSync(site.inHome('master.key'), 'utf8')
  renameSync(site.inHome('master.key'), site.inHome('master.key.next'))
  renameSync(retired_key, site.inHome('master.key'))
  await site.do('servers test demo')
  expect(readFileSync(site.inHome('master.key'), 'utf8')).toBe(key)
  expect(existsSync(site.inHome('master.key.next'))).toBe(false)
})

test('rotations that race leave a store that opens', async () => {
  const outcomes = await Promise.all([1, 2, 3, 4].map(() => site.run('rotate master-key')))
  const done = outcomes.filter(({ stderr }) => !stderr.includes('Another rotation'))
  expect(new Set(done.map(({ code }) => code))).toEqual(new Set([0]))
  expect(readdirSync(site.home.path).filter((name) => name.includes('retired'))).toHaveLength(done.length)
  await site.ok('doctor')
})

test('doctor passes a sound home, and names each thing that is wrong with another', async () => {
  const findings = async () => {
    const { code, stdout } = await site.run('doctor --json')
    const notOk = JSON.parse(stdout).data.filter(({ status }) => status !== 'ok')
    return { code, ...Object.fromEntries(notOk.map(({ check, status }) => [check, status])) }
  }
  expect(await findings()).toEqual({ code: 0 })

  await site.key('broke --budget 0')
  await site.do('pause')
  chmodSync(site.inHome('master.key'), 0o644)
  const warnings = { permissions: 'warning', gateway: 'warning', limits: 'warning' }
  expect(await findings()).toEqual({ code: 0, ...warnings })

  site.upstream.on.initialize = (seen) => seen.send(500)
  site.upstream.on['server/discover'] = (seen) => seen.send(500)
  await site.sql("DELETE FROM records WHERE detail LIKE '%key.create%'")
  expect(await findings()).toEqual({ code: 1, ...warnings, chain: 'failed', 'server demo': 'failed' })

  writeFileSync(site.inHome('master.key'), 'ab'.repeat(32))
  expect(await findings()).toEqual({ code: 1, permissions: 'warning', store: 'failed' })
})

test('doctor fails on a guard that was saved before its server listed anything, and matches no tool', async () => {
  const guards = async () => (await site.do('doctor')).data.find(({ check }) => check === 'guards')
  site.upstream.tools = []
  await site.do(`servers add late ${site.upstream.url} --allow-private --all-tools --approve delete-file`)
  site.upstream.tools = [tool('delete_file')]
  expect(await guards()).toMatchObject({ status: 'failed', detail: expect.stringMatching(/"late".*delete-file/) })
  await site.do('servers edit late --approve delete_file')
  expect(await guards()).toMatchObject({ status: 'ok' })
})

test.each(['doctor', 'backup'])('%s makes no home', async (command) => {
  expect((await site.run(`${command} --home none`, { env: engineEnv(site.inFolder('none')) })).code).toBe(1)
  expect(existsSync(site.inFolder('none'))).toBe(false)
})
