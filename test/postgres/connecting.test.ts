import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import pg from 'pg'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { call } from '../store/calls.ts'
import { newHome } from '../store/fixture.ts'
import { selfSigned } from '../support/certificate.ts'
import { freePort } from '../support/cli.ts'
import { newSchema, PASSWORD, psql, startDatabase } from './database.js'

let database: Awaited<ReturnType<typeof startDatabase>>
let schemas = 0
const newUrl = () => newSchema(database.url, `test_${++schemas}`)
const inFolder = (name: string) => join(database.folder, name)

beforeAll(async () => {
  const [own, stranger] = [await selfSigned('localhost'), await selfSigned('localhost')]
  const files = { 'server.crt': own.cert, 'server.key': own.key }
  database = await startDatabase({ settings: { ssl: 'on', fsync: 'off', synchronous_commit: 'off' }, files })
  writeFileSync(inFolder('own.pem'), own.cert)
  writeFileSync(inFolder('stranger.pem'), stranger.cert)
})
afterAll(() => database?.remove())

test('nodes that start at once on an empty database agree on one store, and keep no file of it', async () => {
  const env = { SABLE_DATABASE_URL: newUrl(), SABLE_MASTER_KEY_FILE: inFolder('shared.key') }
  const homes = [newHome(), newHome(), newHome()]
  const stores = await Promise.all(homes.map(({ open }, index) => open({ ...env, SABLE_NODE_ID: `node-${index}` })))
  const receipts = await Promise.all(stores.map((store) => call(store)))
  expect(receipts).toMatchObject(
    [0, 1, 2].map((index) => ({ node_id: `node-${index}`, seq: 1, signer: receipts[0].signer })),
  )
  expect(existsSync(join(homes[0].home.path, 'sablegw.db'))).toBe(false)
})

test.each([
  ['', true],
  ['sslmode=disable', false],
  ['sslmode=require', true],
  ['sslmode=verify-ca&sslrootcert=FOLDER/own.pem', true],
  ['sslmode=verify-full&sslrootcert=FOLDER/own.pem&host=localhost', true],
  ['sslmode=verify-full&sslrootcert=FOLDER/own.pem', /does not match certificate/],
  ['sslmode=verify-full&host=localhost', /self.signed/],
  ['sslmode=require&sslrootcert=FOLDER/stranger.pem', /self.signed|unable to verify/],
  ['sslmode=require&sslrootcert=FOLDER/missing.pem', /missing\.pem/],
  ['sslmode=requier', /unknown sslmode/],
])('TLS is as the URL says: "%s"', async (options, expected) => {
  const opening = newHome().open({ SABLE_DATABASE_URL: `${newUrl()}&${options.replace('FOLDER', database.folder)}` })
  if (expected instanceof RegExp) return expect(opening).rejects.toThrow(expected)
  const own = 'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()'
  expect(await (await opening).db.connection.all(own)).toEqual([{ ssl: expected }])
})

test('commits are durable even where the server’s default is not', async () => {
  const store = await newHome().open({ SABLE_DATABASE_URL: newUrl() })
  expect(await store.db.write((tx) => tx.connection.all('SHOW synchronous_commit'))).toEqual([
    { synchronous_commit: 'on' },
  ])
})

function withTable(sql: string) {
  const url = newUrl()
  psql(url, sql)
  return url
}

test.each<[string, () => string | Promise<string>, RegExp]>([
  ['another kind of URL', () => database.url.replace('postgres:', 'mysql:'), /must look like postgres:/],
  [
    'a password that is not encoded',
    () => database.url.replace(encodeURIComponent(PASSWORD), PASSWORD),
    /percent-encoded/,
  ],
  ['a wrong password', () => database.url.replace('password@', 'password2@'), /password authentication failed/],
  ['no server', async () => database.url.replace(/:\d+\//, `:${await freePort()}/`), /cannot be reached.*ECONNREFUSED/],
  ['no such database', () => `${database.url}2`, /"postgres2" does not exist/],
  ["another program's tables", () => withTable('CREATE TABLE settings ()'), /another program's tables/],
  ['a newer format', () => withTable('CREATE TABLE sablegw_format AS SELECT 99 AS version'), /newer sablegw/],
])('%s is named in one line, without the password', async (_, url, cause) => {
  const { stderr, code } = await newHome().home.run(['keys', 'list'], { env: { SABLE_DATABASE_URL: await url() } })
  expect(stderr.trim().split('\n')).toEqual([expect.stringMatching(cause)])
  expect([code === 0, stderr.includes('a-real')]).toEqual([false, false])
})

test('a database that was set back or emptied is refused, by a running node too', async () => {
  const [{ open }, env] = [newHome(), { SABLE_DATABASE_URL: newUrl() }]
  const store = await open(env)
  for (const _ of [1, 2]) await call(store)
  psql(env.SABLE_DATABASE_URL, 'DELETE FROM records WHERE id = 2')
  await expect(call(store)).rejects.toThrow(/older copy/)
  await expect(open(env)).rejects.toThrow(/older copy/)
  psql(database.url, `DROP SCHEMA test_${schemas} CASCADE; CREATE SCHEMA test_${schemas}`)
  await expect(open(env)).rejects.toThrow(/is gone/)
})

test('the holder of a lock is named', async () => {
  const url = newUrl()
  const store = await newHome().open({ SABLE_DATABASE_URL: url })
  const holder = new pg.Client({ connectionString: url, application_name: 'a stuck script' })
  onTestFinished(() => holder.end())
  await holder.connect()
  await holder.query('BEGIN; SELECT FROM revision FOR UPDATE')
  await expect(store.settings.set('paused', null)).rejects.toThrow(/locked by "a stuck script"/)
})
