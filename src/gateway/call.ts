import { Refusal } from '../policy/refusal.ts'
import type { SignedReceipt } from '../store/chain.ts'
import type { Hold } from '../store/holds.ts'
import type { Settlement } from '../store/ledger.ts'
import { resultText } from '../wire/rpc.ts'
import { admit } from './admit.ts'
import { answer } from './answer.ts'
import { judge } from './judge.ts'
import { privateCache } from './lists.ts'
import type { Visit } from './visit.ts'

/** The path of every tool call and read, through every door: decide, hold, forward, settle, sign, answer. */
export async function passCall(visit: Visit): Promise<Refusal | undefined> {
  const { gateway, request } = visit
  const hold = await admit(visit)
  if (hold instanceof Refusal) return hold
  if ('pending' in hold) return void answerPending(visit, hold.pending)

  const forwardedAt = performance.now()
  const outcome = await visit.forward()
  const settlement = judge(visit.grant.server, hold.call, outcome, Math.round(performance.now() - forwardedAt))
  const receipt = await settle(visit, hold, settlement)
  gateway.reportCall(visit, hold.call, settlement, outcome.failure)
  if (receipt instanceof Refusal) visit.caller.refuse(receipt)
  else answer(visit, outcome, request.tool ? [] : privateCache(outcome), receipt)
  return undefined
}

/** No result leaves without its receipt. */
async function settle(visit: Visit, hold: Hold, settlement: Settlement): Promise<SignedReceipt | Refusal | undefined> {
  try {
    return await visit.gateway.store.ledger.settle(hold, settlement)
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
