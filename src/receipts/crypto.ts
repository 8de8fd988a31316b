export interface Hasher {
  update(data: string | Uint8Array): void
  hex(): string
}

export interface Hashing {
  /** Lowercase hex. Text is hashed as UTF-8. */
  sha256(data: string | Uint8Array): string
  hasher(): Hasher
}

/** All the cryptography that receipts need. It is passed in, so that the same code runs in a browser. */
export interface ReceiptCrypto extends Hashing {
  /** Ed25519, with the signature and the raw public key in base64url. */
  verify(message: Uint8Array, signature: string, signer: string): boolean
}

/** The same for verifying a file, where a browser's own Ed25519 may answer later. */
export interface VerifierCrypto extends Hashing {
  verify(message: Uint8Array, signature: string, signer: string): boolean | Promise<boolean>
}

// Decoders ignore padding and the last character's spare bits. Refusing both leaves each value one spelling.
const SIGNER = /^[\w-]{42}[AEIMQUYcgkosw048]$/
const SIGNATURE = /^[\w-]{85}[AQgw]$/

export function isSigner(text: string): boolean {
  return SIGNER.test(text)
}

export function isSignature(text: string): boolean {
  return SIGNATURE.test(text)
}
