import { Refusal } from '../../policy/refusal.ts'
import type { Ledger } from '../../store/ledger/ledger.ts'
import type { Grant } from '../access.ts'
import type { Call } from '../call.ts'
import { FREE_RECORDS_PER_MINUTE, type RefusalLog } from '../refusal-log.ts'
import type { Answer, Next, Stage } from '../stage.ts'

const RECHECK_MS = 1000

const TOO_MANY = new Refusal(
  'rate_limited',
  `A key with no budget left may make ${FREE_RECORDS_PER_MINUTE} free requests a minute. Wait, or ask the operator to raise the budget.`,
  60,
)

/** A budget bounds the records of calls. Once it is spent, this bounds those of reads and of tools that cost nothing. */
export function limitFreeRecords(ledger: Ledger, refusals: RefusalLog): Stage {
  const checks = new WeakMap<Grant, { at: number; isSpent: Promise<boolean> }>()

  function isSpent(grant: Grant): Promise<boolean> {
    const last = checks.get(grant)
    if (last && performance.now() - last.at < RECHECK_MS) return last.isSpent
    const check = async (): Promise<boolean> => {
      const price = Math.max(grant.server.price_micro_usd_per_call, 1)
      return (await ledger.preview(grant.agent.accounts, price))?.code === 'budget_exceeded'
    }
    const fresh = { at: performance.now(), isSpent: check() }
    checks.set(grant, fresh)
    return fresh.isSpent
  }

  async function limit(call: Call, next: Next): Promise<Answer> {
    const { agent } = call.grant
    if (!(await isSpent(call.grant))) return next(call)
    if (!refusals.admits(agent)) return TOO_MANY
    call.request.runId = refusals.named(agent, call.request.runId ?? undefined) ?? null
    return next(call)
  }

  return (call, next) => (call.price > 0 || call.continuation ? next(call) : limit(call, next))
}
