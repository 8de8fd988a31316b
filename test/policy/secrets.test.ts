import { expect, test } from 'vitest'
import { SECRET_KINDS } from '../../src/policy/secret-kinds.ts'
import { findSecrets, redactJson } from '../../src/policy/secrets.ts'
import { readJson } from '../../src/wire/json.ts'
import { applyEdits } from '../../src/wire/splice.ts'
import { SURROUNDINGS, secretMakers } from '../rules/made-up-secrets.js'

const MAKERS = secretMakers(1)
const [token] = MAKERS['npm-token']()

function redacted(json: string) {
  const node = readJson(Buffer.from(json))
  const { kinds, edits } = redactJson(node)
  return { kinds, text: Buffer.from(applyEdits(node.source, edits)).toString() }
}

test.each([...new Set(SECRET_KINDS.map(({ name }) => name))])('a %s is replaced wherever it stands', (kind) => {
  for (const surround of [...SURROUNDINGS, ...SURROUNDINGS, ...SURROUNDINGS]) {
    const [secret, holder] = MAKERS[kind]()
    const { kinds, text } = redacted(JSON.stringify({ text: surround(holder) }))
    expect(kinds, holder).toEqual([kind])
    expect(JSON.parse(text).text).toContain(`[redacted:${kind}]`)
    expect(text).not.toContain(secret.slice(-12))
  }
})

test('all else keeps its bytes', () => {
  const { text } = redacted(`{ "n": 9007199254740993, "é": "\\u00e9", "${token}": ["é ${token}."] }`)
  expect(text).toBe('{ "n": 9007199254740993, "é": "\\u00e9", "[redacted:npm-token]": ["é [redacted:npm-token]."] }')
})

test('escapes hide nothing, and a member tells what its value is', () => {
  const escaped = token.replace(/./g, (letter) => `\\u00${letter.charCodeAt(0).toString(16)}`)
  expect(redacted(`["${escaped}"]`).text).toBe('["[redacted:npm-token]"]')
  const [key] = MAKERS['aws-secret-key']()
  for (const spelling of [key, `\\/${key.slice(1)}`]) {
    expect(redacted(`{"SecretAccessKey":"${spelling}","etag":"${key}"}`).kinds).toEqual(['aws-secret-key'])
  }
})

test('a private key that was cut short is replaced as far as it goes', () => {
  const [line, pem] = MAKERS['private-key']()
  const cut = pem.slice(0, pem.indexOf(line) + 64)
  expect(JSON.parse(redacted(JSON.stringify([`${cut}\n[truncated]`])).text)).toEqual([
    '[redacted:private-key]\n[truncated]',
  ])
})

test.each([
  'if (pem.startsWith("-----BEGIN PRIVATE KEY-----")) strip("-----END PRIVATE KEY-----")',
  'postgres://user:password@localhost:5432/db and mysql://root:$MYSQL_PASSWORD1@db',
  'task-management-and-scheduling-for-everyone-here, npm_config_registry, sk-learn, ASIAPACIFIC',
  'sha512-x8AKIAq1VLk0p3ZxT1eyJm4Qw9hf_2c commit 77a65100e0d52b1d77a95fca80605a0e1e4db3ad',
])('ordinary text is left alone: %s', (text) => expect(findSecrets(text)).toEqual([]))

test('long runs and repeated starts are searched to the end', () => {
  const starts = SECRET_KINDS.flatMap(({ starts }) => starts)
  const texts = starts.flatMap((start) => [
    start + 'a'.repeat(100_000),
    `${start}-`.repeat(10_000),
    `${start}a_`.repeat(10_000),
  ])
  texts.push('-----BEGIN PRIVATE KEY-----a'.repeat(20_000), `ghp_${'a'.repeat(9 << 20)}`, `eyJ${'a'.repeat(9 << 20)}`)
  for (const text of texts) expect(findSecrets(`${text} ${token}`).at(-1)?.kind).toBe('npm-token')
})
