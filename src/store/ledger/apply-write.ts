import { enterFlow, leaveFlow, refuseFlow } from '../../policy/flow.ts'
import type { Refusal } from '../../policy/refusal.ts'
import { charge, refund, refuseCall, surcharge, tripBreaker } from '../../policy/spending.ts'
import { receiptExtras } from '../../receipts/call-receipt.ts'
import type { Transaction } from '../db/engine.ts'
import type { Chain } from './chain.ts'
import type { BatchContinuations } from './continuations.ts'
import type { LockedHolds } from './holds.ts'
import type { LockedMeters } from './locked-meters.ts'
import { costOf, type HoldWrite, type Outcomes, type RecordWrite, type SettleWrite, type Write } from './writes.ts'

/** All that a batch reads, locked until it commits. */
export interface Loaded {
  tx: Transaction
  processId: string
  chain: Chain
  ruleSetIds: Map<string, number>
  holds: LockedHolds
  meters: LockedMeters
  continuations: BatchContinuations
  /** The ids that records of this batch settle, and that were still owed. */
  owed: Set<string>
  revision: number
  now: number
}

/** Decides one write in memory, and signs its record. */
export function applyWrite(loaded: Loaded, write: Write): Outcomes[keyof Outcomes] {
  if (write.kind === 'hold') return hold(loaded, write)
  if (write.kind === 'settle') return settle(loaded, write)
  if (write.kind === 'record') record(loaded, write)
  return null
}

function hold(loaded: Loaded, { call, accounts, ruleSet, revision, continues }: HoldWrite): Outcomes['hold'] {
  const { meters, continuations, now } = loaded
  if (revision !== loaded.revision) return 'stale'
  const continued = continues === undefined ? undefined : continuations.find(continues, now)
  if (continues !== undefined && !continued) return 'stale'
  const { flow } = call
  const refusedBy = (rule: typeof refuseCall): Refusal | undefined => {
    for (const account of accounts) {
      const refusal = rule(account, meters.get(account.id), call.price, now)
      if (refusal) return refusal
    }
    return undefined
  }
  const refusal =
    refusedBy(refuseCall) ?? (flow && refuseFlow(meters.get(flow.root_id), flow)) ?? refusedBy(tripBreaker)
  if (refusal) return refusal
  if (flow) enterFlow(meters.get(flow.root_id), flow)
  for (const account of accounts) charge(account, meters.get(account.id), call.price, now)
  if (continued) continuations.spend(continued)
  const ruleSetId = typeof ruleSet === 'number' ? ruleSet : (loaded.ruleSetIds.get(ruleSet.sha256) as number)
  return loaded.holds.add(
    call,
    accounts.map(({ id }) => id),
    ruleSetId,
    continued?.leg ?? 0,
    now,
  )
}

/** Does nothing if the hold is gone, so a retry can never settle twice. */
function settle(
  { holds, chain, meters, continuations, now }: Loaded,
  { hold, settlement }: SettleWrite,
): string | null {
  if (!holds.remove(hold)) return null
  const { call } = hold
  const { status, result, continuation, extras } = settlement
  const [latency_ms, result_fp, result_len] = [settlement.latencyMs, result?.fp ?? null, result?.len ?? 0]
  if (call.flow) leaveFlow(meters.get(call.flow.root_id), call.flow, settlement.delivered)
  if (call.kind === 'mcp_read') {
    const { kind, request_id, key_id, server_id } = call
    const subjects = {
      request_id,
      key_id,
      server_id,
      run_id: call.run_id ?? undefined,
      person_id: call.person_id ?? undefined,
    }
    const outcome = { status, latency_ms, result_fp, result_len, ...receiptExtras(call, settlement) }
    chain.append({ kind, ...subjects, method: call.tool, params_fp: call.args_fp, ...outcome }, now)
    return null
  }
  if (status === 'error')
    for (const id of hold.accountIds) refund(meters.get(id), call.price, hold.at, settlement.delivered)
  const cost = costOf(call, status, settlement.cost)
  if (cost > call.price) for (const id of hold.accountIds) surcharge(meters.get(id), cost - call.price, now)
  if (continuation) continuations.grant(continuation, hold.leg + 1, call.approval, now)
  const ending = { status, cost_micro_usd: cost, latency_ms, result_fp, result_len, extras }
  return chain.appendCall(call, hold.ruleSetId, ending, now)
}

function record({ tx, chain, owed, processId, now }: Loaded, { event, owes, settles, ifOwed }: RecordWrite): void {
  const wasOwed = settles !== undefined && owed.delete(settles)
  if (ifOwed && !wasOwed) return
  chain.append(event, now)
  // What it settles may have been owed only since earlier in this batch.
  if (settles !== undefined && !wasOwed) tx.defer('DELETE FROM owed_records WHERE id = ?', settles)
  if (owes) tx.insertRows('owed_records', [{ id: owes.id, process_id: processId, event: JSON.stringify(owes.event) }])
}
