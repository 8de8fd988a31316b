import { borrowCanonical } from '../wire/canonical.ts'
import { type JsonNode, readJson } from '../wire/json.ts'
import { encodeText } from '../wire/json-text.ts'
import type { Hashing } from './crypto.ts'
import type { Fingerprint } from './record.ts'

const NO_ARGUMENTS = readJson(encodeText('{}'))

function byteLength(text: string): number {
  for (let index = 0; index < text.length; index++) if (text.charCodeAt(index) >= 0x80) return encodeText(text).length
  return text.length
}

export function fingerprintArguments(crypto: Hashing, tool: string, args: JsonNode | undefined): Fingerprint {
  const prefix = `${tool}|`
  const bytes = borrowCanonical(args && args.type !== 'null' ? args : NO_ARGUMENTS, undefined, prefix)
  return { fp: crypto.sha256(bytes), len: bytes.length - byteLength(prefix) }
}

/** The member of a result or an error that carries its receipt. */
export function receiptHolder(answer: JsonNode, member: 'result' | 'error'): JsonNode | undefined {
  return answer.get(member === 'result' ? '_meta' : 'data')
}

/** What to leave out so that an answer has the same fingerprint before and after its receipt is added. */
function receiptPart(holder: JsonNode | undefined): JsonNode | undefined {
  if (holder?.type === 'null') return holder
  if (holder?.type !== 'object') return undefined
  const receipt = holder.get('sable_receipt')
  return holder.keys().length === (receipt ? 1 : 0) ? holder : receipt
}

export function fingerprintAnswer(crypto: Hashing, answer: JsonNode, member: 'result' | 'error'): Fingerprint {
  const bytes = borrowCanonical(answer, receiptPart(receiptHolder(answer, member)))
  return { fp: crypto.sha256(bytes), len: bytes.length }
}

/** An entry of an export's `blocks`. It only says where to look, as the header's `digest` covers the same bytes. */
export function blockDigest(crypto: Hashing, signatures: string[]): string {
  return crypto.sha256(signatures.join('')).slice(0, 16)
}
