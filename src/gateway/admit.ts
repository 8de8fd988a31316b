import { Refusal } from '../policy/refusal.ts'
import { fingerprintArguments } from '../receipts/fingerprint.ts'
import { nodeCrypto } from '../receipts/node-crypto.ts'
import type { Fingerprint } from '../receipts/record.ts'
import { newRequestId } from '../store/ids.ts'
import type { Charge, Hold } from '../store/ledger/holds.ts'
import { STEERING_STATUSES } from '../upstream/upstream.ts'
import { canonicalText } from '../wire/canonical.ts'
import type { JsonNode } from '../wire/json.ts'
import type { RpcRequest } from '../wire/rpc.ts'
import { PAUSED } from './access.ts'
import type { Pending } from './approvals/queue.ts'
import { decide } from './decide.ts'
import { priceOf } from './keys/terms.ts'
import { toolChanged } from './listings/pins.ts'
import { SpecifiedRefusal } from './refusal-answer.ts'
import type { Visit } from './visit.ts'

const MAX_DECISIONS = 50

/** Names the right to carry on this very call with the state that the server handed out. */
export function continuationToken(
  { key_id, server_id, args_fp }: Pick<Charge, 'key_id' | 'server_id' | 'args_fp'>,
  state: JsonNode | undefined,
): string {
  return nodeCrypto.sha256(JSON.stringify([key_id, server_id, args_fp, state?.string() ?? null]))
}

/**
 * Takes a call or a read as far as a durable hold on its price. The decision is made again whenever something took
 * time: after an approval, and if the rules changed before the hold was written.
 */
export async function admit(visit: Visit): Promise<Hold | Refusal | Pending> {
  const { gateway, request } = visit
  const { tool, params } = request
  const { ledger } = gateway.store
  const subject = tool ?? (request.method as string)
  const args = fingerprintArguments(
    nodeCrypto,
    subject,
    tool ? params.arguments : (request.message as RpcRequest).params,
  )
  let approval: string | null = null

  for (let decisions = 0; decisions < MAX_DECISIONS; decisions++) {
    const grant = decisions === 0 ? visit.grant : gateway.access.grant(visit.grant.agent, visit.grant.server.id)
    if (grant instanceof Refusal) return grant
    visit.grant = grant
    const { agent, server, ruleSet, revision } = grant
    if (gateway.access.isPaused()) return PAUSED
    const decision = await decide(grant.permissions, request)
    if (decision.verdict === 'deny') return new Refusal('policy_denied', decision.reason)

    const continued = tool ? continuationOf(visit, args) : undefined
    const price = tool && !continued ? priceOf(server, tool) : 0
    approval ??= continued?.approval ?? null
    const needsApproval = decision.verdict === 'approve' && approval === null
    if (needsApproval || server.pin) {
      // Nobody is asked, and nothing is dialled, for a call that could not go ahead anyway.
      const obstacle =
        ledger.preview(agent.accounts, price) ?? (tool && server.pin ? await changedTool(visit, tool) : undefined)
      if (obstacle) return obstacle
    }
    if (needsApproval) {
      const gated = {
        key: agent.key,
        server,
        tool: subject,
        args: params.arguments,
        argsFp: args.fp,
        runId: visit.runId,
      }
      const stamp = await visit.wait((signal) => gateway.approvals.ask({ ...gated, reason: decision.reason, signal }))
      if (stamp instanceof Refusal || 'pending' in stamp) return stamp
      approval = canonicalText(stamp)
      continue
    }

    const call: Charge = {
      kind: tool ? 'mcp_call' : 'mcp_read',
      request_id: newRequestId('mcp'),
      server_id: server.id,
      key_id: agent.key.id,
      run_id: visit.runId,
      tool: subject,
      args_fp: args.fp,
      args_len: args.len,
      policy: ruleSet.policy,
      approval,
      price,
    }
    const hold =
      visit.interruption ??
      (await ledger.hold({ call, accounts: agent.accounts, ruleSet, revision, continues: continued?.token }))
    if (hold !== 'stale') return hold
    // The right may have been spent by another call, and its approval with it.
    if (continued && approval === continued.approval) approval = null
  }
  return new Refusal('ledger_unavailable', 'The rules kept changing, so the call did not run. Try again.')
}

function continuationOf(
  { request: { params }, grant, gateway }: Visit,
  args: Fingerprint,
): { token: string; approval: string | null } | undefined {
  if (!params.requestState && !params.inputResponses) return undefined
  const token = continuationToken(
    { key_id: grant.agent.key.id, server_id: grant.server.id, args_fp: args.fp },
    params.requestState,
  )
  const right = gateway.store.ledger.continuations.find(token, Date.now())
  return right && { token, approval: right.approval }
}

async function changedTool(visit: Visit, tool: string): Promise<Refusal | undefined> {
  const accepted = await visit.gateway.pins.accepted(visit)
  if (accepted instanceof Set) return accepted.has(tool) ? undefined : toolChanged(visit.grant.server, tool)
  const { status, failure } = accepted
  const isSteering = !visit.via && STEERING_STATUSES.includes(status)
  return isSteering ? new SpecifiedRefusal(failure.code, failure.message, { status, always: true }) : failure
}
