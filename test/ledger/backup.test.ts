import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { engineEnv, ON_POSTGRES } from '../support/home.ts'
import { creditOf, editFile, siteForEachTest, sqliteTest, TOKEN } from './site.ts'

const site = siteForEachTest()

const homeFiles = () =>
  readdirSync(site.home.path).filter((name) => !['locks', 'reserve', 'ledger-head'].includes(name))

test('a backup taken under load is one private file, and restores into a new home with its master key', async () => {
  const key = await site.key('agent')
  const caller = site.caller(await site.home.serve(), key)
  const earlier = (await caller.call('echo')).receipt
  let isLoading = true
  const load = Array.from({ length: 4 }, async () => {
    while (isLoading) expect((await caller.call('echo')).status).toBe(200)
  })
  const { file, last_seq } = await site.json('backup')
  isLoading = false
  await Promise.all(load)
  expect(readdirSync(site.home.folder).filter((name) => name !== 'home')).toEqual([file.split('/').at(-1)])
  expect(statSync(file).mode & 0o777).toBe(0o600)
  for (const secret of [TOKEN, key, readFileSync(site.inHome('master.key'), 'utf8').trim()]) {
    expect(readFileSync(file).includes(secret)).toBe(false)
  }

  const SABLE_HOME = site.inFolder('new')
  const env = { SABLE_HOME, ...engineEnv(SABLE_HOME), SABLE_MASTER_KEY_FILE: site.inHome('master.key') }
  expect((await site.ok(`restore ${file}`, { env })).stdout).toContain('Keys revoked since the backup work again')
  const { receipt } = await site.caller(await site.home.serve([], { env }), key).call('echo')
  expect(receipt).toMatchObject({ status: 'ok', signer: earlier.signer })
  expect(site.upstream.calls().at(-1).headers.authorization).toBe(`Bearer ${TOKEN}`)
  const input = (await site.ok('receipts export', { env })).stdout
  expect(input).toContain(earlier.signature)
  expect(await site.json('receipts verify - --complete', { env, input })).toMatchObject({ restored_at: [last_seq + 1] })
})

test('a restore marks the fork, keeps the store aside, and undoes no revocation, spending or rotation', async () => {
  const [agent, leaked] = [await site.key('agent --budget 0.0003'), await site.key('leaked')]
  const { token } = await site.do('session')
  const { last_seq } = await site.do('backup ./b')
  await site.do('keys revoke leaked')
  await site.do('rotate master-key')
  const { previous } = await site.do('rotate signing-key')
  let gateway = await site.home.serve()
  await site.caller(gateway, agent).call('echo')
  const { receipt: abandoned } = await site.caller(gateway, agent).call('echo')
  await gateway.stop()

  const restored = await site.do('restore ./b')
  const fork = { backup_seq: last_seq, abandoned_seq: abandoned.seq }
  expect(restored).toMatchObject({ ...fork, still_revoked: ['leaked'] })
  expect(await site.verified('restore')).toMatchObject([{ ...fork, seq: last_seq + 1, signer: restored.new_signer }])
  expect(restored.new_signer).not.toBe(previous)
  await site.ok('receipts verify -', { input: JSON.stringify(abandoned) })
  gateway = await site.home.serve()
  expect((await site.caller(gateway, leaked).call('echo')).code).toBe('key_revoked')
  expect(await creditOf(gateway, agent)).toBe(100)
  expect((await fetch(`${gateway.url}/v1/usage`, { headers: { authorization: `Bearer ${token}` } })).status).toBe(401)
  await gateway.stop()

  await site.ok(`restore ${restored.replaced_store}`)
  expect(await site.verified()).toContainEqual(abandoned)
})

const refusal = { code: 1, stderr: expect.stringContaining('Another process is using') }

test('a restore is refused while a gateway runs', async () => {
  await site.do('backup ./b')
  const gateway = await site.home.serve()
  expect(await site.run('restore b')).toMatchObject(refusal)
  await gateway.stop()
  expect(await site.verified('restore')).toEqual([])
})

sqliteTest('a restore is refused while any other command has the file open', async () => {
  await site.do('backup ./b')
  await site.home.start(['audit', '--follow']).waitFor(/server\.add/, 'stdout')
  expect(await site.run('restore b')).toMatchObject(refusal)
  expect(homeFiles().sort()).toEqual(['master.key', 'sablegw.db', 'sablegw.db-shm', 'sablegw.db-wal'])
  expect(await site.verified('restore')).toEqual([])
})

sqliteTest('a damaged store is replaced, and kept as it was', async () => {
  await site.do('backup ./b')
  const damaged = readFileSync(site.inHome('sablegw.db')).fill(7, 50)
  writeFileSync(site.inHome('sablegw.db'), damaged)
  const { abandoned_seq, replaced_store } = await site.do('restore ./b')
  expect(abandoned_seq).toBeNull()
  expect(readFileSync(replaced_store).equals(damaged)).toBe(true)
  await site.ok('doctor')
})

test('a bad backup is refused, and changes nothing', async () => {
  await site.key('agent')
  await site.do('backup ./b')
  const good = readFileSync(site.inFolder('b'))
  await site.key('later')
  const [files, records] = [homeFiles(), await site.verified('admin')]
  const bad = site.inFolder('bad')
  const spoilers: [() => void, RegExp][] = [
    [() => writeFileSync(bad, good.subarray(0, good.length / 2)), /bad is damaged/],
    [() => writeFileSync(bad, ''), /not a sablegw backup/],
    [() => editFile(bad, 'DELETE FROM records WHERE id = 1'), /chain in .*bad is broken: record 1 is missing/],
    [() => editFile(bad, 'PRAGMA user_version = 99'), /bad was made by a newer sablegw/],
  ]
  for (const [spoil, cause] of spoilers) {
    writeFileSync(bad, good)
    spoil()
    await expect(site.do('restore ./bad')).rejects.toThrow(cause)
    expect(homeFiles()).toEqual(files)
    expect(await site.verified('admin')).toEqual(records)
  }
})

test('a good backup is not overwritten unasked, nor ever by a broken one', async () => {
  await site.do('backup ./b')
  const good = readFileSync(site.inFolder('b'))
  expect(await site.run('backup b')).toMatchObject({ code: 1, stderr: expect.stringContaining('--force') })
  await site.key('agent')
  await site.sql("UPDATE records SET detail = replace(detail, 'demo', 'memo')")
  expect(await site.run('backup b --force')).toMatchObject({ code: 1, stderr: expect.stringContaining('record 1') })
  expect(readFileSync(site.inFolder('b')).equals(good)).toBe(true)
  expect(readdirSync(site.home.folder).sort()).toEqual(['b', 'home'])
})

test.each(ON_POSTGRES ? ['b'] : ['b', 'home/sablegw.db'])(
  'with the master key lost, %s keeps all that was not sealed',
  async (source) => {
    const key = await site.key('agent --tools echo')
    await site.do('backup ./b')
    rmSync(site.inHome('master.key'))
    expect(await site.run(`restore ${source}`)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/--new-master-key/),
    })
    expect(await site.json(`restore ${source} --new-master-key`)).toMatchObject({ servers_to_enter_again: ['demo'] })
    expect(await site.run('doctor')).toMatchObject({ code: 1, stdout: expect.stringMatching(/failed +server demo/) })
    expect((await site.ok('servers list')).stdout).toMatch(/demo .* failing /)

    await site.ok(`servers edit demo --url ${site.upstream.url}`)
    const caller = site.caller(await site.home.serve(), key)
    expect((await caller.call('add')).code).toBe('policy_denied')
    const { receipt } = await caller.call('echo')
    expect(await site.verified()).toEqual([receipt])
  },
)
