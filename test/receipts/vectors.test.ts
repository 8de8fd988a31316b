import { readFileSync } from 'node:fs'
import nacl from 'tweetnacl'
import { describe, expect, test } from 'vitest'
import { fingerprintAnswer, fingerprintArguments } from '../../src/receipts/fingerprint.ts'
import { canonical } from '../../src/wire/canonical.ts'
import { readJson } from '../../src/wire/json.ts'
import { CRYPTOS, sha256, verify } from './signed-records.ts'

const vectors = JSON.parse(readFileSync(new URL('../../docs/receipt-vectors.json', import.meta.url), 'utf8'))
const read = (text: string) => readJson(Buffer.from(text))

test.each(vectors.canonical)('canonical form of $input', (vector) => {
  expect(Buffer.from(canonical(read(vector.input))).toString()).toBe(vector.canonical)
})

test('tweetnacl makes the same signatures from the seed', () => {
  const { publicKey, secretKey } = nacl.sign.keyPair.fromSeed(Buffer.from(vectors.key.seed_hex, 'hex'))
  expect(Buffer.from(publicKey).toString('base64url')).toBe(vectors.key.signer)
  for (const record of vectors.records) {
    const signature = nacl.sign.detached(Buffer.from(record.signed_bytes), secretKey)
    expect(Buffer.from(signature).toString('base64url')).toBe(record.signature)
    expect(sha256(record.signed_bytes)).toBe(record.sha256)
  }
})

describe.each(CRYPTOS)('with %s crypto', (_, crypto) => {
  test.each(vectors.arguments)('arguments $input of $tool', (vector) => {
    const found = fingerprintArguments(crypto, vector.tool, vector.input === null ? undefined : read(vector.input))
    expect(found).toEqual({ fp: vector.args_fp, len: vector.args_len })
    expect(found.fp).toBe(sha256(`${vector.tool}|${vector.canonical}`))
  })

  test.each(vectors.answers)('$member $input', (vector) => {
    const found = fingerprintAnswer(crypto, read(vector.input), vector.member)
    expect(found).toEqual({ fp: vector.result_fp, len: vector.result_len })
    expect(found.fp).toBe(sha256(vector.canonical))
  })

  test('the response and the export verify', async () => {
    const options = { crypto, trusted: [vectors.key.signer], args: Buffer.from(vectors.arguments[0].input) }
    expect(await verify(vectors.response, options)).toMatchObject({ outcome: 'intact', answers_checked: 1 })
    expect(await verify(vectors.export, { ...options, complete: true })).toMatchObject({ outcome: 'intact', count: 2 })
  })
})
