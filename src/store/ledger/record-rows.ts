import { type CallEnding, type CallFacts, callReceiptText, withSignature } from '../../receipts/call-receipt.ts'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import { canonicalText } from '../../wire/canonical.ts'
import { IDS_PER_CHAIN, type RecordColumns } from '../db/schema.ts'

/** A stored record. The call columns are null in the rows of other records. */
export interface RecordRow extends CallFacts, CallEnding {
  id: number
  node_id: string
  seq: number
  kind: string
  at: number
  detail: string | null
  prev: string
  signer: string
  signature: string
}

export type SelectedRecord = RecordColumns & { signer: string | null; policy: string | null }

export function toRecordRow(selected: SelectedRecord, nodeId: string): RecordRow {
  const { id, detail, extras } = selected
  const derived = { node_id: nodeId, seq: id % IDS_PER_CHAIN, approval: detail, extras: extras && JSON.parse(extras) }
  return Object.assign(selected, derived) as unknown as RecordRow
}

let lastTime = { at: 0, text: '' }

export function isoTime(at: number): string {
  if (at !== lastTime.at) lastTime = { at, text: new Date(at).toISOString() }
  return lastTime.text
}

function receiptText(row: RecordRow): [string, string] {
  const { node_id, seq, prev, signer } = row
  return callReceiptText(nodeCrypto, row, row, { node_id, created_at: isoTime(row.at), seq, prev, signer })
}

/** The bytes that the row's signature covers. */
export function signedText(row: RecordRow): string {
  return row.kind === 'mcp_call' ? receiptText(row).join('') : (row.detail as string)
}

/** The whole record in canonical form. */
export function recordText(row: RecordRow): string {
  if (row.kind === 'mcp_call') return withSignature(receiptText(row), row.signature)
  return canonicalText({ ...JSON.parse(signedText(row)), signature: row.signature })
}
