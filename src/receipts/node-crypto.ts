import { Buffer } from 'node:buffer'
import { createHash, createPublicKey, hash, type KeyObject, verify } from 'node:crypto'
import { type Hasher, isSignature, isSigner, type ReceiptCrypto } from './crypto.ts'

const MAX_CACHED_KEYS = 64
const publicKeys = new Map<string, KeyObject>()

function publicKey(signer: string): KeyObject {
  let key = publicKeys.get(signer)
  if (!key) {
    if (publicKeys.size >= MAX_CACHED_KEYS) publicKeys.clear()
    key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x: signer } })
    publicKeys.set(signer, key)
  }
  return key
}

export const nodeCrypto: ReceiptCrypto = {
  sha256: (data: string | Uint8Array): string => hash('sha256', data, 'hex'),

  hasher(): Hasher {
    const state = createHash('sha256')
    return { update: (data) => void state.update(data), hex: () => state.digest('hex') }
  },

  verify(message: Uint8Array, signature: string, signer: string): boolean {
    if (!isSignature(signature) || !isSigner(signer)) return false
    return verify(null, message, publicKey(signer), Buffer.from(signature, 'base64url'))
  },
}
