import { type CallEnding, type CallFacts, callReceiptText, withSignature } from '../../receipts/call-receipt.ts'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import { canonicalText } from '../../wire/canonical.ts'

/** One home is one node, and all its processes share one chain. */
export const NODE_ID = 'gateway'

/** A row of `SELECT_RECORDS`. The call columns are null in the rows of other records. */
export interface RecordRow extends CallFacts, CallEnding {
  seq: number
  kind: string
  at: number
  detail: string | null
  prev: string
  signer: string
  signature: string
}

const COLUMNS = `seq kind status at key_id server_id tool run_id cost_micro_usd latency_ms request_id signature detail
  args_fp args_len result_fp result_len prev`.split(/\s+/)

/** Each row comes as one JSON text, which is read nearly twice as fast as the driver builds an object. */
export const SELECT_RECORDS = `
  SELECT json_object(
    ${COLUMNS.map((column) => `'${column}', ${column}`).join(', ')}, 'approval', detail,
    'signer', (SELECT public_key FROM signers WHERE id = signer_id),
    'policy', (SELECT policy FROM rule_sets WHERE id = rule_set_id)
  ) AS json FROM records`

export const parseRow = (selected: unknown): RecordRow => JSON.parse((selected as { json: string }).json)

let lastTime = { at: 0, text: '' }

export function isoTime(at: number): string {
  if (at !== lastTime.at) lastTime = { at, text: new Date(at).toISOString() }
  return lastTime.text
}

function receiptText(row: RecordRow): [string, string] {
  const { seq, prev, signer } = row
  return callReceiptText(nodeCrypto, row, row, { node_id: NODE_ID, created_at: isoTime(row.at), seq, prev, signer })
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
