import type { CallFacts } from '../../receipts/call-receipt.ts'
import type { CallReceipt, EventRecord, LedgerRecord } from '../../receipts/record.ts'
import type { Names } from '../../store/ledger/names.ts'

/** One line of an audit log. `key` and `server` are names. Members that do not apply are undefined. */
export interface AuditEvent {
  timestamp: string
  event: string
  request_id: string
  key?: string
  key_id?: string
  server?: string
  server_id?: string
  tool?: string
  run_id?: string
  person?: string
  person_id?: string
  /** The record that the event is drawn from. A call in flight has none yet. */
  seq?: number
  [detail: string]: unknown
}

const GATE_EVENTS = {
  requested: 'gate_triggered',
  approved: 'gate_approved',
  denied: 'gate_denied',
  expired: 'gate_timeout',
  withdrawn: 'gate_withdrawn',
}

type Subjects = Pick<EventRecord, 'request_id' | 'key_id' | 'server_id' | 'tool'> & {
  run_id?: string | null
  person_id?: string | null
}

/** Callers add to it by `Object.assign`, which for a million calls is twice as quick as spreading. */
function auditEvent(timestamp: string, event: string, subjects: Subjects, names: Names): AuditEvent {
  const { request_id, key_id, server_id, tool, run_id, person_id } = subjects
  return {
    timestamp,
    event,
    key: names[key_id ?? ''],
    server: names[server_id ?? ''],
    person: names[person_id ?? ''],
    tool,
    run_id: run_id ?? undefined,
    request_id,
    key_id,
    server_id,
    person_id: person_id ?? undefined,
  }
}

type Arguments = Pick<CallFacts, 'args_fp' | 'args_len'>

/** The first event of a call that was forwarded at the time `at`. */
export function callStart(call: Subjects, { args_fp, args_len }: Arguments, at: number, names: Names): AuditEvent {
  return Object.assign(auditEvent(new Date(at).toISOString(), 'tool_call_start', call, names), { args_fp, args_len })
}

function callEvents(receipt: CallReceipt, names: Names): AuditEvent[] {
  const { created_at, seq, status, latency_ms, cost_micro_usd, result_fp, result_len, approval } = receipt
  const { labels, metered, redacted } = receipt
  const start = callStart(receipt, receipt.actions.calls[0], Date.parse(created_at) - latency_ms, names)
  const ending = { status, latency_ms, cost_micro_usd, result_fp, result_len, approval, labels, metered, redacted, seq }
  return [Object.assign(start, { seq }), Object.assign(auditEvent(created_at, 'tool_call_end', receipt, names), ending)]
}

function eventName(record: EventRecord): string {
  if (record.kind === 'approval') return GATE_EVENTS[record.decision]
  return record.kind === 'mcp_refusal' || record.kind === 'run' ? record.event : record.kind
}

/** What a record means in an audit log: a start and an end for a call, and one event for anything else. */
export function auditEvents(record: LedgerRecord, names: Names): AuditEvent[] {
  if (record.kind === 'mcp_call') return callEvents(record, names)
  const { v, kind, node_id, created_at, prev, signer, signature, ...own } = record
  return [{ ...auditEvent(created_at, eventName(record), record, names), ...own }]
}
