import { sha256 } from '@noble/hashes/sha2.js'
import { bytesToHex } from '@noble/hashes/utils.js'
import nacl from 'tweetnacl'
import { encodeText } from '../wire/json-text.ts'
import { type Hasher, isSignature, isSigner, type ReceiptCrypto } from './crypto.ts'

const GROUP_ORDER = 2n ** 252n + 27742317777372353535851937790883648493n

function bytesOf(data: string | Uint8Array): Uint8Array {
  return typeof data === 'string' ? encodeText(data) : data
}

function fromBase64Url(text: string): Uint8Array {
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
