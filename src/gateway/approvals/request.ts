import type { Refusal } from '../../policy/refusal.ts'
import type { ApprovalStamp, LedgerEvent } from '../../receipts/record.ts'
import { newId } from '../../store/ids.ts'
import type { Key, Server } from '../../store/registry/entities.ts'
import { canonical } from '../../wire/canonical.ts'
import type { JsonNode } from '../../wire/json.ts'
import type { ApprovalDetail, WaitingApproval } from './waiting.ts'

export interface GatedCall {
  key: Key
  server: Server
  tool: string
  args: JsonNode | undefined
  argsFp: string
  runId: string | null
  /** Which rule asks for a person. */
  reason: string
  /** Aborts, with a Refusal as its reason, when the call is cancelled or may no longer run. */
  signal: AbortSignal
}

export type Verdict = ApprovalStamp | Refusal

/** Ends the hold of one call. "unserved" means that the approval went to an identical call. */
export type Waiter = (verdict: Verdict | 'unserved') => void

export type ApprovalEvent = Extract<LedgerEvent, { kind: 'approval' }>

/** Calls with the same identity share a request. Only the tool's name can hold a space, so it comes last. */
export const identityOf = ({ key, server, argsFp, tool }: GatedCall): string =>
  `${key.id} ${server.id} ${argsFp} ${tool}`

/** One question to a person. It outlives the holds of the calls that join it. */
export class ApprovalRequest {
  readonly identity: string
  readonly rootId: string
  readonly summary: WaitingApproval
  readonly waiters = new Set<Waiter>()
  /** False from the moment that its one closing record is on its way. */
  open = true
  expiry: NodeJS.Timeout | undefined
  readonly #args: Uint8Array

  constructor(call: GatedCall, decideMs: number) {
    const { key, server, args } = call
    const now = Date.now()
    // The canonical form undoes any escapes that would disguise a value from the reader.
    this.#args = args && args.type !== 'null' ? canonical(args) : Buffer.from('{}')
    this.identity = identityOf(call)
    this.rootId = key.root_id
    this.summary = {
      id: newId('apr'),
      key_id: key.id,
      key_name: key.name,
      server_id: server.id,
      server_name: server.name,
      tool: call.tool,
      run_id: call.runId,
      reason: call.reason,
      args_fp: call.argsFp,
      args_len: this.#args.length,
      requested_at: new Date(now).toISOString(),
      expires_at: new Date(now + decideMs).toISOString(),
    }
  }

  detail(): ApprovalDetail {
    return { ...this.summary, arguments_json: new TextDecoder().decode(this.#args) }
  }

  event(decision: ApprovalEvent['decision'], decided_by?: string): ApprovalEvent {
    const { id, key_id, server_id, tool, run_id, args_fp } = this.summary
    const subjects = { key_id, server_id, tool, run_id: run_id ?? undefined }
    return { kind: 'approval', ...subjects, approval_id: id, args_fp, decision, decided_by }
  }
}
