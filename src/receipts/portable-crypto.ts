import { sha256 } from '@noble/hashes/sha2.js'
import { bytesToHex } from '@noble/hashes/utils.js'
import nacl from 'tweetnacl'
import { encodeText } from '../wire/json-text.ts'
import { type Hasher, isSignature, isSigner, type ReceiptCrypto, type VerifierCrypto } from './crypto.ts'

const GROUP_ORDER = 2n ** 252n + 27742317777372353535851937790883648493n

function bytesOf(data: string | Uint8Array): Uint8Array {
  return typeof data === 'string' ? encodeText(data) : data
}

function fromBase64Url(text: string): Uint8Array<ArrayBuffer> {
  return Uint8Array.from(atob(text.replaceAll('-', '+').replaceAll('_', '/')), (char) => char.charCodeAt(0))
}

/** RFC 8032 section 5.1.7 demands this and tweetnacl skips it: adding the order to S would give a second signature. */
function hasReducedScalar(signature: Uint8Array): boolean {
  return BigInt(`0x${bytesToHex(signature.slice(32).reverse())}`) < GROUP_ORDER
}

/** Plain JavaScript, for pages that have no WebCrypto, and as a second opinion in tests. */
export const portableCrypto: ReceiptCrypto = {
  sha256: (data: string | Uint8Array): string => bytesToHex(sha256(bytesOf(data))),

  hasher(): Hasher {
    const state = sha256.create()
    return { update: (data) => void state.update(bytesOf(data)), hex: () => bytesToHex(state.digest()) }
  },

  verify(message: Uint8Array, signature: string, signer: string): boolean {
    if (!isSignature(signature) || !isSigner(signer)) return false
    const raw = fromBase64Url(signature)
    return hasReducedScalar(raw) && nacl.sign.detached.verify(message, raw, fromBase64Url(signer))
  },
}

/** The browser's own Ed25519, about a hundred times as fast. Undefined in an older one, or on a plain http page. */
export async function nativeCrypto(): Promise<VerifierCrypto | undefined> {
  const importKey = (raw: Uint8Array<ArrayBuffer>) => crypto.subtle.importKey('raw', raw, 'Ed25519', false, ['verify'])
  try {
    await importKey(new Uint8Array(nacl.sign.keyPair.fromSeed(new Uint8Array(32)).publicKey))
  } catch {
    return undefined
  }
  let latest: { signer: string; key: ReturnType<typeof importKey> } | undefined
  return {
    ...portableCrypto,
    async verify(message: Uint8Array, signature: string, signer: string): Promise<boolean> {
      if (!isSignature(signature) || !isSigner(signer)) return false
      if (latest?.signer !== signer) latest = { signer, key: importKey(fromBase64Url(signer)) }
      const raw = fromBase64Url(signature)
      // A browser may refuse to import a signer that is no point on the curve.
      const key = await latest.key.catch(() => undefined)
      if (!key || !hasReducedScalar(raw)) return false
      return crypto.subtle.verify('Ed25519', key, raw, message as Uint8Array<ArrayBuffer>)
    },
  }
}
