import { type FlowCall, flowCause, refuseFlow } from '../../policy/flow.ts'
import { ALLOW, denial, ruleName, withGate } from '../../policy/permissions.ts'
import { Refusal } from '../../policy/refusal.ts'
import type { RuleLayer } from '../../policy/rules.ts'
import { newRequestId } from '../../store/ids.ts'
import type { Store } from '../../store/store.ts'
import type { Call } from '../call.ts'
import type { Answer, Next, Stage } from '../stage.ts'

/**
 * Labels a call under the flow rule, and stops an outbound one of a key that has seen too much. The hold checks that, in
 * the transaction that notes the labels, so most calls read nothing here.
 */
export function checkFlow(store: Store): Stage {
  /** Refuses the call, or adds the rule's gate to its decision. Undefined if the rule has no objection. */
  async function objectTo(call: Call, next: Next, flow: FlowCall, layer: RuleLayer): Promise<Answer | undefined> {
    const meter = await store.meters.read(flow.root_id)
    const cause = flowCause(meter, flow)
    if (!cause) return undefined
    const rule = ruleName(layer, 'flow', layer.rules.flow as string)
    // Only a tool call can wait for a person.
    if (layer.rules.flow === 'approve' && call.request.tool) {
      call.decision = withGate(call.decision ?? ALLOW, layer, rule, cause)
      return next(call)
    }
    const refusal = refuseFlow(meter, flow) as Refusal
    call.decision = denial(rule, refusal.message)
    return refusal
  }

  async function checkOutbound(call: Call, next: Next, flow: FlowCall, layer: RuleLayer): Promise<Answer> {
    // A person who is asked anyway should be told of this too, and an approval must be held against it.
    const involvesPerson = call.decision?.gates || flow.isCleared
    const objection = involvesPerson && (await objectTo(call, next, flow, layer))
    if (objection) return objection
    const answer = await next(call)
    const isDenied = answer instanceof Refusal && answer.code === 'policy_denied'
    return (isDenied && (await objectTo(call, next, flow, layer))) || answer
  }

  return (call, next) => {
    const { flow: rule, agent, server } = call.grant
    const { tool, method, params } = call.request
    call.flow = rule && {
      root_id: agent.key.root_id,
      labels: tool ? rule.labels.ofTool(tool) : rule.labels.ofRead(params.uri?.string()),
      source: { request_id: newRequestId('mcp'), server: server.name, tool: tool ?? (method as string) },
      isCleared: call.flow?.isCleared && rule.layer.rules.flow === 'approve',
    }
    return rule && call.flow?.labels.includes('outbound')
      ? checkOutbound(call, next, call.flow, rule.layer)
      : next(call)
  }
}
