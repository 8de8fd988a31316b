import { type FlowLabel, refuseFlow } from '../policy/flow.ts'
import type { Decision, RuleName } from '../policy/permissions.ts'
import { Refusal } from '../policy/refusal.ts'
import type { ApprovalStamp } from '../receipts/record.ts'
import type { Store } from '../store/store.ts'
import { Upstreams } from '../upstream/upstreams.ts'
import type { JsonNode } from '../wire/json.ts'
import { Access } from './access.ts'
import { Caller } from './answer/caller.ts'
import { newCall } from './call.ts'
import type { Agent } from './keys/agent.ts'
import { onRecord } from './listings/pin-check.ts'
import { decidingStages } from './pipeline.ts'
import { toolCallRequest } from './request/read-request.ts'
import { compose, type Next, ownReply } from './stage.ts'
import { mustWait } from './stages/await-approval.ts'

export interface Preview {
  /** What the agent would be told, if the call would not go ahead. */
  refusal: Refusal | undefined
  /** What the rules say, if the call gets as far as them. */
  decision: Decision | undefined
  waits: boolean
  /** The standing approval that spares it the wait. */
  approval: ApprovalStamp | undefined
  permittedBy: RuleName[]
  labels: FlowLabel[] | undefined
}

/** Takes a call through the stages that decide a live one. Nothing is dialled, held or recorded. */
export async function previewCall(
  store: Store,
  agent: Agent,
  serverId: string,
  tool: string,
  args: JsonNode,
): Promise<Partial<Preview>> {
  const caller = new Caller()
  const request = toolCallRequest(agent.key, tool, args, caller)
  if (request instanceof Refusal) return { refusal: request }
  const grant = await new Access(store, new Upstreams(store)).grant(agent, serverId)
  if (grant instanceof Refusal) return { refusal: grant }

  const call = newCall(request, caller, grant)
  const inPlaceOfHold: Next = async ({ price, flow }) =>
    (await store.ledger.preview(agent.accounts, price)) ??
    (flow && !mustWait(call) ? refuseFlow(await store.meters.read(flow.root_id), flow) : undefined) ??
    ownReply(call)
  const answer = await compose(decidingStages(store, onRecord(store)), inPlaceOfHold)(call)
  return {
    refusal: answer instanceof Refusal ? answer : undefined,
    decision: call.decision,
    waits: mustWait(call),
    approval: call.approval ? JSON.parse(call.approval) : undefined,
    permittedBy: grant.permissions.permittedBy(tool),
    labels: call.flow?.labels,
  }
}
