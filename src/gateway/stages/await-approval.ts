import { Refusal } from '../../policy/refusal.ts'
import { canonicalText } from '../../wire/canonical.ts'
import type { ApprovalQueue } from '../approvals/queue.ts'
import { type Call, runIdOf } from '../call.ts'
import { type Answer, ownReply, type Stage } from '../stage.ts'
import { OUTDATED } from './decide-again.ts'
import { argumentsOf } from './set-price.ts'

/** Holds a call until a person has decided, if the rules ask for that. */
export function awaitApproval(approvals: ApprovalQueue): Stage {
  async function ask(call: Call, reason: string): Promise<Answer> {
    const { grant, request, cancellation } = call
    const stamp = await approvals.ask({
      key: grant.agent.key,
      server: grant.server,
      tool: request.tool as string,
      args: request.params.arguments,
      argsFp: argumentsOf(call).fp,
      runId: runIdOf(call),
      reason,
      signal: cancellation.signal,
    })
    if (stamp instanceof Refusal) return stamp
    // A result, not an error, since only a result is sure to reach the model.
    if ('pending' in stamp) return ownReply(call, { content: [{ type: 'text', text: stamp.pending }], isError: true })
    call.approval = canonicalText(stamp)
    return OUTDATED
  }

  return (call, next) => {
    const { decision, approval, continuation } = call
    const mustWait = decision?.verdict === 'approve' && !approval && !continuation?.approval
    return mustWait ? ask(call, decision.reason) : next(call)
  }
}
