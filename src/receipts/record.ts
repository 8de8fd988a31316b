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
  /** Set when a standing approval let the call through, and nobody saw this very call. */
  standing?: true
}

/** The members that a rule adds to the record of a call or read. Each is absent unless its rule is in use. */
export interface ReceiptExtras {
  /** What the flow rule took the tool for. */
  labels?: ('outbound' | 'private' | 'untrusted')[]
  /** What each meter read in the answer. `quantity` is null where the figure was missing or invalid. */
  metered?: { path: string; quantity: number | null; cost_micro_usd: number }[]
  /** The credentials that were found in the answer. `withheld` means that the caller got none of the answer. */
  redacted?: { count: number; kinds: string[]; withheld?: true }
  /** The hash of the id of the task that the call started, or whose result was read. */
  task_fp?: string
}

export interface CallReceipt extends ChainLink, ReceiptExtras {
  v: 1
  kind: 'mcp_call'
  request_id: string
  server_id: string
  key_id: string
  person_id?: string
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
  /** The owner of the key. */
  person_id?: string
  server_id?: string
  run_id?: string
  tool?: string
}

/** Every record other than a call, before it is chained and signed. */
export type LedgerEvent = Subjects &
  (
    | (ReceiptExtras & {
        kind: 'mcp_read'
        method: string
        params_fp: string
        status: CallStatus
        latency_ms: number
        result_fp: string | null
        result_len: number
        /** For a task's result, the call that started the task. */
        call_request_id?: string
      })
    | {
        kind: 'mcp_refusal'
        event: 'mcp_tool_blocked' | 'mcp_request_blocked' | 'network_blocked'
        code: string
        reason: string
        method?: string
        host?: string
        /** The rules that refused it, as in a call's receipt. */
        policy?: CallReceipt['policy']
        /** Present when one record stands for a flood of refusals. */
        count?: number
      }
    | {
        kind: 'approval'
        approval_id: string
        args_fp: string
        decision: 'requested' | 'approved' | 'denied' | 'expired' | 'withdrawn'
        decided_by?: string
        /** What the person who denied the call told the agent, or why nobody could decide. */
        reason?: string
        /** The end of the standing approval that the decision made. */
        standing_until?: string
      }
    | { kind: 'tool_change'; old_fp: string | null; new_fp: string }
    | { kind: 'admin'; action: string; actor: string; subject?: string; details?: Record<string, unknown> }
    | { kind: 'run'; event: 'run_started' | 'run_finished'; agent: string; details?: Record<string, unknown> }
    | { kind: 'prune'; actor: string; before: string; through_seq: number; through_hash: string }
    | { kind: 'restore'; actor: string; backup_seq: number; abandoned_seq: number | null }
  )

export type EventRecord = LedgerEvent & ChainLink & { v: 1; request_id: string; signature: string }

export type LedgerRecord = CallReceipt | EventRecord

/** An export's `blocks` holds a digest for each so many of its records. */
export const BLOCK_RECORDS = 256

/** The line before each chain's records in an export. It stands outside the chain. */
export interface ExportHeader {
  kind: 'export'
  node_id: string
  count: number
  first_seq: number | null
  last_seq: number | null
  filter: Record<string, string> | null
  digest: string
  /** The names of the keys, servers and people in its records, by id. */
  names?: Record<string, string>
  /** Every chain of the export, where there are several. */
  chains?: string[]
  /** Shows that a date range is whole: the neighbours dated outside it, and the prune that it starts at. */
  range?: { outside: LedgerRecord[]; prune?: LedgerRecord }
  /** Digests of the signatures in a long export, which lead a verifier to a damaged one. */
  blocks?: string[]
  created_at: string
  signer: string
  signature: string
}
