import { createPrivateKey, sign } from 'node:crypto'
import type { Sodium } from '../addons.ts'

/** An Ed25519 key as in a JWK: the seed and the public key, in base64url. */
interface KeyPair {
  d: string
  x: string
}

/** Signing is the largest cost of a call, and libsodium takes two thirds of OpenSSL's time for the very same bytes. */
export function signingWith({ d, x }: KeyPair, sodium: Sodium | undefined): (message: Uint8Array) => string {
  if (!sodium) {
    const key = createPrivateKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', d, x } })
    return (message) => sign(null, message, key).toString('base64url')
  }
  const [key, signature] = [Buffer.alloc(64), Buffer.alloc(64)]
  key.write(d, 0, 'base64url')
  key.write(x, 32, 'base64url')
  return (message) => {
    if (sodium.crypto_sign_detached(signature, message, key) !== 0) throw new Error('Signing failed.')
    return signature.toString('base64url')
  }
}
