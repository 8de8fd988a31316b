import type { Gate } from '../../policy/permissions.ts'
import type { LedgerEvent } from '../../receipts/record.ts'
import { newId } from '../../store/ids.ts'
import type { Server } from '../../store/registry/entities.ts'
import type { ApprovalTimes } from '../../store/registry/settings.ts'
import { canonical } from '../../wire/canonical.ts'
import type { JsonNode } from '../../wire/json.ts'
import type { Agent } from '../keys/agent.ts'
import { areAgentfiles, canStand, hasFlowGate } from './stamps.ts'
import type { Verdict } from './verdicts.ts'
import type { ApprovalDetail, WaitingApproval } from './waiting.ts'

export interface GatedCall {
  agent: Pick<Agent, 'key' | 'lineage' | 'owner'>
  server: Server
  tool: string
  args: JsonNode | undefined
  argsFp: string
  runId: string | null
  /** The rules that ask for a person, and what they say. */
  gates: Gate[]
  reason: string
  times: ApprovalTimes
  /** Aborts, with a Refusal as its reason, when the call is cancelled or may no longer run. */
  signal: AbortSignal
}

/** Ends the hold of one call. "unserved" means that the approval went to an identical call. */
export type Waiter = (verdict: Verdict | 'unserved') => void

export type ApprovalEvent = Extract<LedgerEvent, { kind: 'approval' }>

/**
 * Calls with the same identity share a request, and so a verdict: that is why the kinds of gate are part of it. Only the
 * tool's name can hold a space, so it comes last.
 */
export const identityOf = ({ agent, server, argsFp, gates, tool }: GatedCall): string =>
  `${agent.key.id} ${server.id} ${argsFp} ${[areAgentfiles(gates), canStand(gates), hasFlowGate(gates)]} ${tool}`

/** One request to a person. It outlives the holds of the calls that join it. */
export class ApprovalRequest {
  readonly identity: string
  readonly rootId: string
  readonly isAgentfiles: boolean
  /** How long a verdict waits for the call's retry. */
  readonly retryMs: number
  readonly summary: WaitingApproval
  readonly waiters = new Set<Waiter>()
  /** False from the moment that its one closing record is on its way. */
  open = true
  /** Set while its first record is on its way, which the closing one must not overtake. */
  opening: Promise<void> | undefined
  expiry: NodeJS.Timeout | undefined
  readonly #args: Uint8Array

  constructor(call: GatedCall, decideMs: number) {
    const { agent, server, args, gates } = call
    const { key, lineage, owner } = agent
    // A run narrows its key for each server by children of the same name.
    const root_name = key.parent_id && !key.run ? (lineage.at(-1)?.name as string) : null
    const now = Date.now()
    // The canonical form undoes any escapes that would disguise a value from the reader.
    this.#args = args && args.type !== 'null' ? canonical(args) : Buffer.from('{}')
    this.identity = identityOf(call)
    this.rootId = key.root_id
    this.isAgentfiles = areAgentfiles(gates)
    this.retryMs = call.times.retry_seconds * 1000
    this.summary = {
      id: newId('apr'),
      key_id: key.id,
      key_name: root_name === null ? key.name : `${key.name} (delegated by ${root_name})`,
      root_name,
      owner_id: owner?.id ?? null,
      owner_name: owner?.name ?? null,
      server_id: server.id,
      server_name: server.name,
      tool: call.tool,
      run_id: call.runId,
      reason: call.reason,
      can_stand: canStand(gates),
      args_fp: call.argsFp,
      args_len: this.#args.length,
      requested_at: new Date(now).toISOString(),
      expires_at: new Date(now + decideMs).toISOString(),
    }
  }

  detail(): ApprovalDetail {
    return { ...this.summary, arguments_json: new TextDecoder().decode(this.#args) }
  }

  event(decision: ApprovalEvent['decision'], more: Partial<ApprovalEvent> = {}): ApprovalEvent {
    const { id, key_id, owner_id, server_id, tool, run_id, args_fp } = this.summary
    const subjects = { key_id, person_id: owner_id ?? undefined, server_id, tool, run_id: run_id ?? undefined }
    return { kind: 'approval', ...subjects, approval_id: id, args_fp, decision, ...more }
  }
}
