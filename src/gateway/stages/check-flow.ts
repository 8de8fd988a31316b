import { type FlowCall, flowCause, refuseFlow } from '../../policy/flow.ts'
import { ALLOW, denial, ruleName, withGate } from '../../policy/permissions.ts'
import { Refusal } from '../../policy/refusal.ts'
import type { RuleLayer } from '../../policy/rules.ts'
import { newRequestId } from '../../store/ids.ts'
import type { Store } from '../../store/store.ts'
import type { Call } from '../call.ts'
import type { Answer, Next, Stage } from '../stage.ts'
import { OUTDATED } from './decide-again.ts'

/**
 * Labels a call under the flow rule, and stops an outbound one of a key that has seen too much. The hold asks again in
 * the transaction that notes the labels, and has the last word.
 */
export function checkFlow(store: Store): Stage {
  async function checkOutbound(call: Call, next: Next, flow: FlowCall, layer: RuleLayer): Promise<Answer> {
    const meter = await store.meters.read(flow.root_id)
    const rule = ruleName(layer, 'flow', layer.rules.flow as string)
    const cause = flowCause(meter, flow)
    if (cause && layer.rules.flow === 'deny') {
      const refusal = refuseFlow(meter, flow) as Refusal
      call.decision = denial(rule, refusal.message)
      return refusal
    }
    if (cause) call.decision = withGate(call.decision ?? ALLOW, layer, rule, cause)
    const answer = await next(call)
    if (cause || !(answer instanceof Refusal && answer.code === 'policy_denied')) return answer
    // Another call may have got in before the hold, and then this one should wait for a person.
    return flowCause(await store.meters.read(flow.root_id), flow) ? OUTDATED : answer
  }

  return (call, next) => {
    const { flow: rule, agent, server } = call.grant
    const { tool, method } = call.request
    call.flow = rule && {
      root_id: agent.key.root_id,
      labels: tool ? rule.labels.ofTool(tool) : rule.labels.ofReads,
      source: { request_id: newRequestId('mcp'), server: server.name, tool: tool ?? (method as string) },
      isCleared: call.flow?.isCleared && rule.layer.rules.flow === 'approve',
    }
    return rule && call.flow?.labels.includes('outbound')
      ? checkOutbound(call, next, call.flow, rule.layer)
      : next(call)
  }
}
