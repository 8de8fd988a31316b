import type { Decision } from '../../policy/permissions.ts'
import { Refusal } from '../../policy/refusal.ts'
import type { Store } from '../../store/store.ts'
import { canonicalText } from '../../wire/canonical.ts'
import type { ApprovalQueue } from '../approvals/queue.ts'
import { canStand, hasFlowGate, lifts } from '../approvals/stamps.ts'
import { findStanding, standingStamp } from '../approvals/standing.ts'
import { type Call, runIdOf } from '../call.ts'
import { type Answer, type Next, ownReply, type Stage } from '../stage.ts'
import { OUTDATED } from './decide-again.ts'
import { argumentsOf } from './set-price.ts'

/** Whether a rule asks for a person, and no approval that the call has is good for that rule. */
export function mustWait({ decision, approval, continuation, flow }: Call): boolean {
  const gates = decision?.gates
  if (!gates) return false
  const stamp = approval ?? continuation?.approval
  return !stamp || !lifts(JSON.parse(stamp), gates) || (hasFlowGate(gates) && !flow?.isCleared)
}

/** Stamps a call that a standing approval covers. */
export function applyStandingApproval(store: Store): Stage {
  async function apply(call: Call, next: Next): Promise<Answer> {
    const { agent, server } = call.grant
    const standing = await findStanding(store, {
      key_id: agent.key.id,
      server_id: server.id,
      tool: call.request.tool as string,
    })
    if (standing) call.approval = canonicalText(standingStamp(standing))
    return next(call)
  }
  return (call, next) => (mustWait(call) && canStand(call.decision?.gates ?? []) ? apply(call, next) : next(call))
}

/** Holds a call until a person has decided, if the rules ask for that. */
export function awaitApproval(approvals: ApprovalQueue): Stage {
  async function ask(call: Call): Promise<Answer> {
    const { grant, request, cancellation } = call
    const { reason, gates = [] } = call.decision as Decision
    const stamp = await approvals.ask({
      agent: grant.agent,
      server: grant.server,
      tool: request.tool as string,
      args: request.params.arguments,
      argsFp: argumentsOf(call).fp,
      runId: runIdOf(call),
      gates,
      reason,
      times: await approvals.times(),
      signal: cancellation.signal,
    })
    if (stamp instanceof Refusal) return stamp
    // A result, not an error, since only a result is sure to reach the model.
    if ('pending' in stamp) return ownReply(call, { content: [{ type: 'text', text: stamp.pending }], isError: true })
    call.approval = canonicalText(stamp)
    if (call.flow) call.flow.isCleared = hasFlowGate(gates)
    return OUTDATED
  }

  return (call, next) => (mustWait(call) ? ask(call) : next(call))
}
