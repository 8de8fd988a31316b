import { createHash } from 'node:crypto'
import { expect, test } from 'vitest'
import { credentialsOf, marksOf, valuesOf } from '../../src/upstream/credentials/of-target.ts'
import { isCredential } from '../../src/upstream/credentials/recognize.ts'

const RANDOM = 'q7Zt2LmX9vRb4KcW8pYd'
const http = (headers, query = '', more = {}) => ({
  transport: 'http',
  url: `https://mcp.test/mcp${query}`,
  headers,
  marks: {},
  ...more,
})
const stdio = (args, env = {}, more = {}) => ({ transport: 'stdio', args, env, marks: {}, ...more })

test.each(['X-Api-Key', 'DB_PASSWORD_PROD', 'PGPASSWORD', 'apiKey', '--auth', 'MYSQL_PWD', 'GH_PAT', 'Cookie', 'key'])(
  '%s names a credential',
  (name) => expect(isCredential(name, 'plain-looking-words')).toBe(true),
)

test.each([
  ['--keyspace', 'analytics_production'],
  ['--key-file', 'server-private.pem'],
  ['--partition-key-column', 'customer_number'],
  ['--sort-key', 'created_at_descending'],
  ['--tokenizer', 'sentencepiece-large'],
  ['GIT_AUTHOR', 'northwind-traders'],
  ['TOKEN_URL', 'https://login.test/oauth2/token'],
  ['GOOGLE_APPLICATION_CREDENTIALS', '/etc/gcloud/account.json'],
  ['X-Workspace', 'northwind-traders'],
  ['X-Account-Id', '210987654321'],
  ['X-Tenant-Id', '550e8400-e29b-41d4-a716-446655440000'],
  ['MODEL', 'large-3-5-preview-20241022'],
  ['ORG', 'NorthwindTradersEurope2024'],
  ['DATA', '/tmp/run-Ab3dE9x1Qz/files'],
])('%s=%s is a setting', (name, value) => expect(isCredential(name, value)).toBe(false))

test('a value with a known prefix is a credential under any name, and so is nearly every random one', () => {
  expect(isCredential('X-Extra', 'ghp_abcdefghijklmnop')).toBe(true)
  for (const encoding of ['hex', 'base64', 'base64url']) {
    const values = Array.from({ length: 1000 }, (_, n) => createHash('sha256').update(`${n}`).digest(encoding))
    expect(values.filter((value) => !isCredential('X-Extra', value.slice(0, 32))).length).toBeLessThan(25)
  }
})

test.each([
  [http({ authorization: 'Bearer a', 'x-workspace': 'no' }, '?api_key=b&region=no'), 'a b'],
  [http({ 'x-forwarded': 'Bearer a' }, `/s/${RANDOM}/mcp`), `a ${RANDOM}`],
  [
    stdio(['--api-key', 'a=', '--secret=b', '--port', '1', 'Authorization: Bearer c', 'keyboard-server', 'no']),
    'a= b c',
  ],
  [stdio(['--header=X-Api-Key: a', '-e', 'TOKEN=b', `${RANDOM}==`, '/data']), `a b ${RANDOM}==`],
  [stdio([], { DB: 'postgres://me:a@127.0.0.1/x?sslkey=b', SQL: 'Server=no;Password=c;', LOG: 'no' }), 'a b c'],
  [stdio([], { HEADERS: '{"Authorization": "Bearer a", "Version": "no"}' }), 'a'],
])('the credentials of target %# are found, and nothing else', (target, expected) => {
  expect(credentialsOf(target).sort()).toEqual(expected.split(' ').sort())
  expect(
    valuesOf(target)
      .map(({ name }) => name)
      .join(),
  ).not.toContain(RANDOM)
})

test('a mark overrules the name and the looks', () => {
  const marks = { 'x-team': 'secret', 'x-api-key': 'plain' }
  expect(credentialsOf(http({ 'x-team': 'a', 'x-api-key': RANDOM }, '', { marks }))).toEqual(['a'])
})

const [A, B, C] = ['northwind-traders', 'customer_number', 'analytics_production']
const released = { marks: undefined }

test.each([
  [http({ 'x-workspace': A, 'x-api-key': B, 'x-zone': 'eu-west-1a' }, `?keyspace=${C}&table=other-orders`, released)],
  [stdio(['--partition-key-column', A, '--keyspace', B, '--table', 'other-orders'], { KEY_FILE: C }, released)],
])('what the first release scrubbed stays so, and no more, also once target %# has marks', (target) => {
  expect(credentialsOf(target).sort()).toEqual([A, B, C].sort())
  expect(credentialsOf({ ...target, marks: marksOf(target) })).toEqual(credentialsOf(target))
})
