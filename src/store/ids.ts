import { randomBytes, randomInt } from 'node:crypto'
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

/** Starts with the time, by which its record is found without an index that every call would pay for. */
export function newRequestId(prefix: 'mcp' | 'rec'): string {
  const now = Date.now()
  if (now !== clock.now) clock = { now, hex: now.toString(16).padStart(12, '0') }
  return `${prefix}_${clock.hex}${randomHex(12)}`
}

/** Undefined for anything but a request id. */
export function timeOfRequest(requestId: string): number | undefined {
  const digits = /^[a-z]{3}_([0-9a-f]{12})[0-9a-f]{12}$/.exec(requestId)?.[1]
  return digits === undefined ? undefined : Number.parseInt(digits, 16)
}

export const newSecret = (prefix: string): string => prefix + randomBytes(32).toString('base64url')

/** Secrets are 256 random bits, so a plain hash cannot be searched. */
export const hashSecret = (secret: string): string => nodeCrypto.sha256(secret)

/** For rows that several nodes add at once. Random, so that no id is used again after a rollback or a delete. */
export const newRowId = (): number => randomInt(2 ** 47)
