import { Refusal } from '../../policy/refusal.ts'
import { Problem } from '../../problem.ts'
import { newRequestId } from '../../store/ids.ts'
import type { Charge } from '../../store/ledger/holds.ts'
import { costOf, type Ledger, type Settlement } from '../../store/ledger/ledger.ts'
import { notSent } from '../../upstream/route.ts'
import { type Call, runIdOf } from '../call.ts'
import type { Reporting } from '../report.ts'
import { type Reply, replyOf, type Stage } from '../stage.ts'
import { OUTDATED } from './decide-again.ts'
import { argumentsOf } from './set-price.ts'
import { settlementOf } from './settlement.ts'

export const FAULTED: Refusal = new Refusal(
  'interrupted',
  'The gateway failed, and the call may have run. Check before you repeat it, and tell the operator.',
)

/** The price is on disk before the call is sent, and its signed receipt before the answer leaves. */
export const holdAndSettle =
  (ledger: Ledger, reporter: Reporting): Stage =>
  async (call, next) => {
    if (call.cancellation.reason) return call.cancellation.reason
    const { agent, server, upstream, ruleSet, revision } = call.grant
    const charge = chargeFor(call)
    const continues = call.continuation?.token
    const hold = await ledger.hold({ call: charge, accounts: agent.accounts, ruleSet, revision, continues })
    if (hold === 'stale') return OUTDATED
    if (hold instanceof Refusal) return hold

    const startedAt = performance.now()
    let reply: Reply
    let settlement: Settlement
    try {
      const answer = await next(call)
      reply = answer instanceof Refusal ? failed(call, answer) : answer
      settlement = settlementOf(call, reply, startedAt)
    } catch (error) {
      // Recovery settles only the holds of dead processes, so this one would stay for as long as we live.
      reporter.fault(error)
      reply = failed(call, FAULTED)
      settlement = settlementOf(call, reply, startedAt)
    }

    const { status, latencyMs } = settlement
    const refusal = reply.outcome.failure
    try {
      reply.receipt = await ledger.settle(hold, settlement)
      if (!reply.receipt && charge.kind === 'mcp_call') throw takenForDead()
    } catch (error) {
      reporter.fault(error)
      reply = failed(call, withheld(settlement))
    }
    const [requestId, costMicroUsd] = [charge.request_id, costOf(charge, status, settlement.cost)]
    reporter.outcome(
      { agent, server, subject: charge.tool, status, refusal, requestId, latencyMs, costMicroUsd },
      { request: call.request, upstream, response: reply.outcome.response },
    )
    return reply
  }

function chargeFor(call: Call): Charge {
  const { request, grant, price, approval, continuation, flow } = call
  const args = argumentsOf(call)
  return {
    kind: request.tool ? 'mcp_call' : 'mcp_read',
    request_id: flow?.source.request_id ?? newRequestId('mcp'),
    server_id: grant.server.id,
    key_id: grant.agent.key.id,
    person_id: grant.agent.personId,
    run_id: runIdOf(call),
    tool: request.tool ?? (request.method as string),
    args_fp: args.fp,
    args_len: args.len,
    policy: grant.ruleSet.policy,
    approval: approval ?? continuation?.approval ?? null,
    price,
    ...(flow && { flow, extras: { labels: flow.labels } }),
  }
}

const failed = ({ isForwarded }: Call, failure: Refusal): Reply =>
  replyOf({ ...notSent(failure), delivered: isForwarded })

const takenForDead = (): Problem =>
  new Problem(
    'unavailable',
    'Another process took this one for dead and settled its call, as its locks were removed or it was cut off from the database.',
  )

function withheld({ result, delivered }: Settlement): Refusal {
  const ran = result ? 'The tool ran' : delivered ? 'The tool may have run' : 'The tool did not run'
  const cause = `${ran}, but the gateway cannot write its receipt yet and so withholds the answer`
  return new Refusal('ledger_unavailable', `${cause}. Check before you repeat the call, and tell the operator.`)
}
