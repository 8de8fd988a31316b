import { Refusal } from '../policy/refusal.ts'
import { Problem } from '../problem.ts'
import type { SignedReceipt } from '../store/ledger/chain.ts'
import type { Hold } from '../store/ledger/holds.ts'
import type { Settlement } from '../store/ledger/ledger.ts'
import { notSent, type Outcome } from '../upstream/route.ts'
import { resultText } from '../wire/rpc.ts'
import { admit } from './admit.ts'
import { answer } from './answer.ts'
import { judge } from './judge.ts'
import { privateCache } from './listings/lists.ts'
import type { Visit } from './visit.ts'

const FAULTED = new Refusal(
  'interrupted',
  'The gateway failed, and the call may have run. Check before you repeat it, and tell the operator.',
)

/** The path of every tool call and read, through every door: decide, hold, forward, settle, sign, answer. */
export async function passCall(visit: Visit): Promise<Refusal | undefined> {
  const { gateway, request } = visit
  const hold = await admit(visit)
  if (hold instanceof Refusal) return hold
  if ('pending' in hold) return void answerPending(visit, hold.pending)

  const forwardedAt = performance.now()
  let outcome: Outcome
  let settlement: Settlement
  try {
    outcome = await visit.forward()
    settlement = judge(visit.grant.server, hold.call, outcome, Math.round(performance.now() - forwardedAt))
  } catch (error) {
    // Recovery settles only the holds of dead processes, so this one would stay for as long as we live.
    gateway.reportFault(error)
    outcome = { ...notSent(FAULTED), delivered: visit.isForwarded }
    settlement = judge(visit.grant.server, hold.call, outcome, Math.round(performance.now() - forwardedAt))
  }
  const receipt = await settle(visit, hold, settlement)
  gateway.reportCall(visit, hold.call, settlement, outcome.failure)
  if (receipt instanceof Refusal) visit.caller.refuse(receipt)
  else answer(visit, outcome, request.tool ? [] : privateCache(outcome), receipt)
  return undefined
}

/** No result leaves without its receipt. */
async function settle(visit: Visit, hold: Hold, settlement: Settlement): Promise<SignedReceipt | Refusal | undefined> {
  try {
    const receipt = await visit.gateway.store.ledger.settle(hold, settlement)
    if (receipt || hold.call.kind === 'mcp_read') return receipt
    throw new Problem('unavailable', "The home's locks were removed, so this process was taken for dead; restart it.")
  } catch (error) {
    visit.gateway.reportFault(error)
    const ran = settlement.result
      ? 'The tool ran'
      : settlement.delivered
        ? 'The tool may have run'
        : 'The tool did not run'
    const cause = `${ran}, but the gateway cannot write its receipt yet and so withholds the answer`
    return new Refusal('ledger_unavailable', `${cause}. Check before you repeat the call, and tell the operator.`)
  }
}

/** A result, not an error, since only a result is sure to reach the model. */
function answerPending({ caller, request }: Visit, text: string): void {
  const result = {
    content: [{ type: 'text', text }],
    isError: true,
    ...(request.isModern && { resultType: 'complete' }),
  }
  caller.answer(200, [Buffer.from(resultText(caller.id, JSON.stringify(result)))])
}
