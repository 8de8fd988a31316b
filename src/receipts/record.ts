/** The records of the ledger. docs/receipts.md describes the same shapes for people. */

export type CallStatus = 'ok' | 'tool_error' | 'upstream_error' | 'error' | 'cancelled' | 'interrupted'

export const FIRST_PREV: string = '0'.repeat(64)

export interface Fingerprint {
  fp: string
  len: number
}

/** What makes a record a link of a chain. */
export interface ChainLink {
  node_id: string
  created_at: string
  seq: number
  prev: string
  signer: string
}

export interface ApprovalStamp {
  approved_at: string
  approved_by: string
  id: string
}

export interface CallReceipt extends ChainLink {
  v: 1
  kind: 'mcp_call'
  request_id: string
  server_id: string
  key_id: string
  run_id?: string
  tool: string
  unit: 'calls'
  quantity: 1
  status: CallStatus
  is_error: boolean
  latency_ms: number
  cost_micro_usd: number
  actions: { count: 1; root: string; calls: [{ tool: string; args_fp: string; args_len: number }] }
  result_fp: string | null
  result_len: number
  policy: { id: string | null; sha256: string }
  approval?: ApprovalStamp
  signature: string
}

interface Subjects {
  request_id?: string
  key_id?: string
  server_id?: string
  run_id?: string
  tool?: string
}

/** Every record other than a call, before it is chained and signed. */
export type LedgerEvent = Subjects &
  (
    | {
        kind: 'mcp_read'
        method: string
        params_fp: string
        status: CallStatus
        latency_ms: number
        result_fp: string | null
        result_len: number
      }
    | {
        kind: 'mcp_refusal'
        event: 'mcp_tool_blocked' | 'mcp_request_blocked' | 'network_blocked'
        code: string
        reason: string
        method?: string
        host?: string
        /** Present when one record stands for a flood of refusals. */
        count?: number
      }
    | {
        kind: 'approval'
        approval_id: string
        args_fp: string
        decision: 'requested' | 'approved' | 'denied' | 'expired' | 'withdrawn'
        decided_by?: string
      }
    | { kind: 'tool_change'; old_fp: string | null; new_fp: string }
    | { kind: 'admin'; action: string; actor: string; subject?: string; details?: Record<string, unknown> }
    | { kind: 'run'; event: 'run_started' | 'run_finished'; agent: string; details?: Record<string, unknown> }
    | { kind: 'prune'; actor: string; before: string; through_seq: number; through_hash: string }
    | { kind: 'restore'; actor: string; backup_seq: number; abandoned_seq: number | null }
  )

export type EventRecord = LedgerEvent & ChainLink & { v: 1; request_id: string; signature: string }

export type LedgerRecord = CallReceipt | EventRecord

/** The first line of an export. It stands outside the chain. */
export interface ExportHeader {
  kind: 'export'
  node_id: string
  count: number
  first_seq: number | null
  last_seq: number | null
  filter: Record<string, string> | null
  digest: string
  created_at: string
  signer: string
  signature: string
}
