import { z } from 'zod'
import { askHolder, type ChannelAddress, liveChannels } from '../../gateway/approvals/channel.ts'
import type { ApprovalDetail, DecidedApproval, Ruling, WaitingApproval } from '../../gateway/approvals/waiting.ts'
import { DAY_MS } from '../../policy/periods.ts'
import { Problem } from '../../problem.ts'
import { printable } from '../../wire/printable.ts'
import { noInput } from '../fields.ts'
import { type Admin, operation } from '../operation.ts'
import { APPROVERS } from '../roles.ts'

export interface ApprovalList {
  data: WaitingApproval[]
  /** How many live processes did not answer. Calls may be waiting in them too. */
  unreachable?: number
}

const MAX_STANDING_DAYS = 30

const byId = z.strictObject({ id: z.string().max(64) })

export const listApprovals = operation({
  summary: 'List the calls that wait for approval, oldest first',
  roles: APPROVERS,
  input: noInput,
  async run({ store }): Promise<ApprovalList> {
    const replies = await Promise.allSettled(liveChannels(store).map((channel) => askHolder(channel, 'list')))
    const data = replies.flatMap((reply) => (reply.status === 'fulfilled' ? reply.value : []))
    data.sort((a, b) => Date.parse(a.requested_at) - Date.parse(b.requested_at))
    const unreachable = replies.filter(({ status }) => status === 'rejected').length
    return unreachable > 0 ? { data, unreachable } : { data }
  },
})

export const showApproval = operation({
  summary: 'Show a waiting call with its whole arguments',
  roles: APPROVERS,
  input: byId,
  run: (admin, { id }): Promise<ApprovalDetail> => fromHolder(admin, id, (channel) => askHolder(channel, 'show', id)),
})

export const approveCall = operation({
  summary: 'Approve a waiting call: once, or with a standing approval for its key and tool',
  roles: APPROVERS,
  input: byId.extend({
    for_seconds: z
      .number()
      .positive()
      .max((MAX_STANDING_DAYS * DAY_MS) / 1000, `it may be ${MAX_STANDING_DAYS} days at most`)
      .optional()
      .describe('How long the key may repeat the tool without asking'),
  }),
  run(admin, { id, for_seconds }) {
    const standing_until = for_seconds ? new Date(Date.now() + for_seconds * 1000).toISOString() : undefined
    return decide(admin, id, { decision: 'approved', decided_by: admin.actor, standing_until })
  },
})

export const denyCall = operation({
  summary: 'Deny a waiting call',
  roles: APPROVERS,
  input: byId.extend({
    reason: z.string().trim().max(500).optional().describe('The agent is told this, and the ledger keeps it'),
  }),
  run(admin, { id, reason }) {
    const denial_reason = reason ? printable(reason.replace(/\s+/g, ' ')) : undefined
    return decide(admin, id, { decision: 'denied', decided_by: admin.actor, denial_reason })
  },
})

async function decide(admin: Admin, id: string, ruling: Ruling): Promise<DecidedApproval> {
  const { person } = admin
  if (person?.role === 'approver' && (await showApproval(admin, { id })).owner_id === person.id) {
    throw new Problem('forbidden', 'This call is of your own key, so someone else must decide it.')
  }
  const reply = await fromHolder(admin, id, (channel) => askHolder(channel, 'decide', id, ruling))
  if (reply !== 'unrecorded') return reply
  throw new Problem('unavailable', 'The decision could not be recorded, so the call was refused; run "sablegw doctor".')
}

/** Asks every process, and gives the reply of the one that holds this request without waiting for the others. */
async function fromHolder<Reply>(
  { store }: Admin,
  id: string,
  ask: (channel: ChannelAddress) => Promise<Reply | undefined>,
): Promise<Reply> {
  const missing = new Problem('not_found', `No call is waiting as "${id}": it may be decided, expired or withdrawn.`)
  const replies = liveChannels(store).map(async (channel) => (await ask(channel)) ?? Promise.reject(missing))
  return Promise.any(replies).catch(({ errors }: AggregateError) => {
    if (errors.every((error) => error === missing)) throw missing
    throw new Problem('unavailable', `A sablegw process that may hold "${id}" does not answer; is it suspended?`)
  })
}
