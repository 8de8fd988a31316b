import type { Ledger } from '../../store/ledger/ledger.ts'
import type { Call } from '../call.ts'
import type { Answer, Next, Stage } from '../stage.ts'

/** Nobody is asked, and nothing is dialled, for a call that could not go ahead anyway. The hold has the last word. */
export function checkLimitsEarly(ledger: Ledger): Stage {
  const check = async (call: Call, next: Next): Promise<Answer> =>
    (await ledger.preview(call.grant.agent.accounts, call.price)) ?? next(call)
  return (call, next) =>
    call.decision?.verdict === 'approve' || call.grant.server.pin ? check(call, next) : next(call)
}
