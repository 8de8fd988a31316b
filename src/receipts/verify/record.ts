/** What can be checked of one record alone: its signature, and that it fits the answer or rules beside it. */
import { borrowCanonical } from '../../wire/canonical.ts'
import type { JsonNode } from '../../wire/json.ts'
import { type Hashing, isSignature } from '../crypto.ts'
import { fingerprintAnswer } from '../fingerprint.ts'
import { Fault } from './fault.ts'

/** An object that claims a signature. Nothing in it is believed until that is checked. */
export interface Signed {
  node: JsonNode
  line: number
  kind: string | undefined
  seq: number | undefined
  signer: string
  signature: JsonNode
}

export function countOf(node: JsonNode | undefined): number | undefined {
  const value = node?.type === 'number' ? Number(node.text()) : -1
  return Number.isSafeInteger(value) && value >= 0 ? value : undefined
}

export function asSigned(node: JsonNode, line: number): Signed | undefined {
  const signer = node.get('signer')?.string()
  const signature = node.get('signature')
  if (signer === undefined || signature?.type !== 'string') return undefined
  return { node, line, kind: node.get('kind')?.string(), seq: countOf(node.get('seq')), signer, signature }
}

/** Valid until the next canonical form is taken. */
export function signedBytes(record: Signed): Uint8Array {
  return borrowCanonical(record.node, record.signature)
}

/** Whether `prune` accounts for every record before `first`. */
export function isPruneBefore({ kind, node }: Signed, first: Signed): boolean {
  if (kind !== 'prune' || countOf(node.get('through_seq')) !== (first.seq ?? 0) - 1) return false
  return node.get('through_hash')?.string() === first.node.get('prev')?.string()
}

export function hasSignatureForm(record: Signed): boolean {
  return isSignature(record.signature.string() as string)
}

export function nameOf({ kind, seq, line }: Signed): string {
  if (kind === 'export') return `The export's header on line ${line}`
  return `${seq === undefined ? 'The record' : `Record ${seq}`} on line ${line}`
}

/**
 * Throws unless the receipt was issued for this answer. Returns false for an error of the gateway's own, which has no
 * fingerprint because the upstream never answered.
 */
export function checkAnswer(crypto: Hashing, receipt: Signed, answer: JsonNode, member: 'result' | 'error'): boolean {
  const status = receipt.node.get('status')?.string()
  const expected = receipt.node.get('result_fp')?.string()
  const fitsStatus = (status === 'ok' || status === 'tool_error') === (member === 'result')
  if (fitsStatus && member === 'error' && expected === undefined) return false
  const { fp, len } = fingerprintAnswer(crypto, answer, member)
  if (fitsStatus && fp === expected && len === countOf(receipt.node.get('result_len'))) return true
  throw new Fault(`The ${member} on line ${receipt.line} was altered: it is not the one its receipt was signed for.`)
}

export function checkRules(crypto: Hashing, receipt: Signed, rules: JsonNode | undefined): void {
  if (!rules || rules.type === 'null') return
  if (crypto.sha256(borrowCanonical(rules)) === receipt.node.get('policy')?.get('sha256')?.string()) return
  throw new Fault(`The rules on line ${receipt.line} were altered: they are not the ones their receipt was signed for.`)
}
