import { isDeepStrictEqual } from 'node:util'
import { statusOf } from '../policy/liveness.ts'
import { formatUsd } from '../policy/money.ts'
import { NO_RULES } from '../policy/rules.ts'
import { type Limits, NO_LIMITS } from '../policy/spending.ts'
import { Problem } from '../problem.ts'
import { newId } from '../store/ids.ts'
import type { Mandate } from '../store/registry/entities.ts'
import type { Store } from '../store/store.ts'
import type { Agentfile } from './agentfile/agentfile.ts'

const PERIODS = ['day', 'month'] as const

export interface AgentMandate {
  mandate: Mandate
  /** What saving it would be, if it differs from the stored one. */
  change: 'create' | 'edit' | undefined
  notes: string[]
}

const describe = (budget: number | undefined): string => (budget === undefined ? 'no limit' : formatUsd(budget))

/** The mandate named for the agent, with the file's budgets. One that an operator set, or that is in use, is never loosened. */
export async function mandateFor(store: Store, { name, spending }: Agentfile): Promise<AgentMandate> {
  const wanted: Limits['budgets'] = {}
  for (const period of PERIODS) if (spending[period] !== undefined) wanted[period] = spending[period]
  const stored = await findMandate(store, name)
  if (!stored) {
    const entity = { id: newId('mnd'), name, created_at: new Date().toISOString(), ended_at: null, expires_at: null }
    const limits = { ...NO_LIMITS, budgets: wanted }
    return { mandate: { ...entity, limits, rules: NO_RULES, agentfile_budgets: wanted }, change: 'create', notes: [] }
  }

  // Raising a budget would raise it for these too: another run's, perhaps of another file, or a key that was put there.
  const isInUse = (await store.keys.live()).some(({ mandate_id }) => mandate_id === stored.id)
  const isFiles = isDeepStrictEqual(stored.agentfile_budgets, stored.limits.budgets)
  const mayLoosen = isFiles && !isInUse
  const budgets = mayLoosen ? wanted : { ...stored.limits.budgets }
  const subject = `The mandate "${name}"${mayLoosen ? '' : `, which ${isFiles ? 'other keys are using' : 'was set by hand'},`}`
  const notes: string[] = []
  for (const period of PERIODS) {
    const [old, asked] = [stored.limits.budgets[period], wanted[period]]
    if (old === asked) continue
    if (mayLoosen || (asked !== undefined && asked < (old ?? Number.POSITIVE_INFINITY))) {
      if (asked !== undefined) budgets[period] = asked
      notes.push(`${subject} goes from ${describe(old)} to ${describe(asked)} a ${period}, as the Agentfile says.`)
    } else if (asked !== undefined) {
      notes.push(`${subject} stays at ${describe(old)} a ${period}, below the Agentfile's ${describe(asked)}.`)
    }
  }
  const mandate = { ...stored, limits: { ...stored.limits, budgets }, agentfile_budgets: isFiles ? budgets : undefined }
  return { mandate, change: isDeepStrictEqual(budgets, stored.limits.budgets) ? undefined : 'edit', notes }
}

/** Making a fresh mandate in place of a revoked one would undo the revocation, and forget what was spent. */
async function findMandate(store: Store, name: string): Promise<Mandate | undefined> {
  const named = (await store.mandates.all()).filter((mandate) => mandate.name === name)
  const live = named.find(({ ended_at }) => ended_at === null)
  if (!live && named.length > 0) {
    const remedy = 'to let this agent run again, make a new one of that name with "sablegw mandates create"'
    throw new Problem('forbidden', `The mandate "${name}" was revoked; ${remedy}.`)
  }
  if (live && statusOf([live]) === 'expired') {
    throw new Problem('forbidden', `The mandate "${name}" has expired; extend it with "sablegw mandates edit".`)
  }
  return live
}
