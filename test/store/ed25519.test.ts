import { generateKeyPairSync } from 'node:crypto'
import { tmpdir } from 'node:os'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { sodiumAddon } from '../../src/store/addons.ts'
import { signingWith } from '../../src/store/vault/ed25519.ts'

test('libsodium and OpenSSL make the same signature', () => {
  const key = generateKeyPairSync('ed25519').privateKey.export({ format: 'jwk' })
  const sodium = sodiumAddon(tmpdir())
  expect(sodium).toBeDefined()
  const [fast, plain] = [signingWith(key, sodium), signingWith(key, undefined)]
  const same = (text: string) => fast(Buffer.from(text)) === plain(Buffer.from(text))
  fc.assert(fc.property(fc.string({ unit: 'grapheme', maxLength: 2000, size: 'max' }), same), { seed: 1, numRuns: 50 })
})
