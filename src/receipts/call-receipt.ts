import { canonicalText } from '../wire/canonical.ts'
import type { ReceiptCrypto } from './crypto.ts'
import type { CallStatus, ChainLink, ReceiptExtras } from './record.ts'

/** The parts of a call's receipt that vary. The store keeps these, not the text. */
export interface CallFacts {
  request_id: string
  server_id: string
  key_id: string
  run_id: string | null
  tool: string
  args_fp: string
  args_len: number
  /** The canonical `policy` object. */
  policy: string
  /** The canonical `approval` object. */
  approval: string | null
  /** The owner of the key. */
  person_id?: string | null
  /** Those known before the call, which even the receipt of an interrupted one has. */
  extras?: ReceiptExtras | null
}

export interface CallEnding {
  status: CallStatus
  latency_ms: number
  cost_micro_usd: number
  result_fp: string | null
  result_len: number
  /** Those that depend on the answer. */
  extras?: ReceiptExtras | null
}

/** Null when the receipt has none. */
export function receiptExtras(
  call: Pick<CallFacts, 'extras'>,
  ending: Pick<CallEnding, 'extras'>,
): ReceiptExtras | null {
  return call.extras && ending.extras ? { ...call.extras, ...ending.extras } : (call.extras ?? ending.extras ?? null)
}

const optional = (name: string, value: unknown): string =>
  value === undefined || value === null ? '' : `"${name}":${canonicalText(value)},`

/** A record's canonical text, cut where its signature belongs. Joined, the halves are the signed bytes. */
export type RecordText = [head: string, tail: string]

export function withSignature([head, tail]: RecordText, signature: string): string {
  return `${head}"signature":"${signature}",${tail}`
}

/**
 * Writes a receipt in canonical form directly, since this runs on every call. Stored receipts are rebuilt through
 * it, so its output for version 1 must never change.
 */
export function callReceiptText(
  crypto: ReceiptCrypto,
  call: CallFacts,
  ending: CallEnding,
  link: ChainLink,
): RecordText {
  const tool = JSON.stringify(call.tool)
  const action = `{"args_fp":"${call.args_fp}","args_len":${call.args_len},"tool":${tool}}`
  const approval = call.approval === null ? '' : `"approval":${call.approval},`
  const run = call.run_id === null ? '' : `"run_id":${JSON.stringify(call.run_id)},`
  const resultFp = ending.result_fp === null ? 'null' : `"${ending.result_fp}"`
  const extras = receiptExtras(call, ending)
  const person = call.person_id ? `"person_id":"${call.person_id}",` : ''
  const head =
    `{"actions":{"calls":[${action}],"count":1,"root":"${crypto.sha256(call.args_fp)}"},${approval}` +
    `"cost_micro_usd":${ending.cost_micro_usd},"created_at":"${link.created_at}","is_error":${ending.status !== 'ok'},` +
    `"key_id":"${call.key_id}","kind":"mcp_call",${optional('labels', extras?.labels)}"latency_ms":${ending.latency_ms},` +
    `${optional('metered', extras?.metered)}"node_id":"${link.node_id}",${person}"policy":${call.policy},` +
    `"prev":"${link.prev}","quantity":1,${optional('redacted', extras?.redacted)}"request_id":"${call.request_id}",` +
    `"result_fp":${resultFp},"result_len":${ending.result_len},${run}"seq":${link.seq},"server_id":"${call.server_id}",`
  const task = optional('task_fp', extras?.task_fp)
  return [head, `"signer":"${link.signer}","status":"${ending.status}",${task}"tool":${tool},"unit":"calls","v":1}`]
}
