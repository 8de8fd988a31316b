import { z } from 'zod'
import { isInForce, STANDING_APPROVALS, standingKey } from '../../gateway/approvals/standing.ts'
import type { StandingApproval } from '../../gateway/approvals/waiting.ts'
import { Problem } from '../../problem.ts'
import type { Store } from '../../store/store.ts'
import { change } from '../change.ts'
import { noInput } from '../fields.ts'
import { operation } from '../operation.ts'
import { APPROVERS, AUDITORS } from '../roles.ts'

const allStanding = async (store: Store): Promise<StandingApproval[]> =>
  (await store.documents(STANDING_APPROVALS).list()).map(({ value }) => value)

export const listStandingApprovals = operation({
  summary: 'List the standing approvals, those that end soonest first',
  roles: [...APPROVERS, ...AUDITORS],
  input: noInput,
  run: async ({ store }): Promise<{ data: StandingApproval[] }> => ({
    data: (await allStanding(store)).filter(isInForce).sort((a, b) => a.expires_at.localeCompare(b.expires_at)),
  }),
})

export const withdrawStandingApproval = operation({
  summary: 'End a standing approval',
  roles: APPROVERS,
  input: z.strictObject({ id: z.string().max(64) }),
  run: (admin, { id }): Promise<StandingApproval> =>
    change(admin, async ({ store, record }) => {
      const standing = (await allStanding(store)).find((one) => one.id === id)
      if (!standing) throw new Problem('not_found', `There is no standing approval "${id}"; it may have ended.`)
      const { key_id, server_id, tool } = standing
      await store.documents(STANDING_APPROVALS).delete(standingKey(standing))
      await record({ action: 'approval.withdraw', subject: id, key_id, server_id, details: { tool } })
      return standing
    }),
})
