import { Refusal } from '../../policy/refusal.ts'
import type { Access } from '../access.ts'
import type { Stage } from '../stage.ts'

const MAX_DECISIONS = 50

/** A later stage answers this when the rules may have changed since they were asked. */
export const OUTDATED: Refusal = new Refusal(
  'ledger_unavailable',
  'The rules kept changing, so the call did not run. Try again.',
)

/** Runs the later stages again under the rules of now, for as long as one of them asks for that. */
export const decideAgain =
  (access: Access): Stage =>
  async (call, next) => {
    let answer = await next(call)
    for (let decisions = 1; answer === OUTDATED && decisions < MAX_DECISIONS; decisions++) {
      const grant = await access.grant(call.grant.agent, call.grant.server.id)
      if (grant instanceof Refusal) return grant
      call.grant = grant
      answer = await next(call)
    }
    return answer
  }
