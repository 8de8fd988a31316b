import { randomBytes } from 'node:crypto'
import { nodeCrypto } from '../receipts/node-crypto.ts'

let randomDigits = ''

function randomHex(length: number): string {
  if (randomDigits.length < length) randomDigits = randomBytes(2048).toString('hex')
  const digits = randomDigits.slice(0, length)
  randomDigits = randomDigits.slice(length)
  return digits
}

export const newId = (prefix: string): string => `${prefix}_${randomHex(16)}`

let clock = { now: 0, hex: '' }

/** Starts with the time, so that the index of request ids only ever grows at its end. */
export function newRequestId(prefix: 'mcp' | 'rec'): string {
  const now = Date.now()
  if (now !== clock.now) clock = { now, hex: now.toString(16).padStart(12, '0') }
  return `${prefix}_${clock.hex}${randomHex(12)}`
}

export const newSecret = (prefix: string): string => prefix + randomBytes(32).toString('base64url')

/** Secrets are 256 random bits, so a plain hash cannot be searched. */
export const hashSecret = (secret: string): string => nodeCrypto.sha256(secret)
