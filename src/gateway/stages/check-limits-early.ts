import type { Store } from '../../store/store.ts'
import type { Call } from '../call.ts'
import { noteWrongClock } from '../keys/wrong-clock.ts'
import type { Answer, Next, Stage } from '../stage.ts'

/** Nobody is asked, and nothing is dialled, for a call that could not go ahead anyway. The hold has the last word. */
export function checkLimitsEarly(store: Store): Stage {
  async function check(call: Call, next: Next): Promise<Answer> {
    const { accounts } = call.grant.agent
    const refusal = await store.ledger.preview(accounts, call.price)
    if (refusal?.code === 'budget_exceeded') await noteWrongClock(store, accounts)
    return refusal ?? next(call)
  }
  return (call, next) =>
    call.decision?.verdict === 'approve' || call.grant.server.pin ? check(call, next) : next(call)
}
