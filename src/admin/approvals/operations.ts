import { z } from 'zod'
import { askHolder, type ChannelAddress, liveChannels } from '../../gateway/approvals/channel.ts'
import type { ApprovalDetail, DecidedApproval, Decision, WaitingApproval } from '../../gateway/approvals/waiting.ts'
import { Problem } from '../../problem.ts'
import { noInput } from '../fields.ts'
import { type Admin, operation } from '../operation.ts'

export interface ApprovalList {
  data: WaitingApproval[]
  /** How many live processes did not answer. Calls may be waiting in them too. */
  unreachable?: number
}

const byId = z.strictObject({ id: z.string().max(64) })

export const listApprovals = operation({
  summary: 'List the calls that wait for approval, oldest first',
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
  input: byId,
  run: (admin, { id }): Promise<ApprovalDetail> => fromHolder(admin, id, (channel) => askHolder(channel, 'show', id)),
})

export const approveCall = operation({
  summary: 'Approve a waiting call, once',
  input: byId,
  run: (admin, { id }) => decide(admin, id, 'approved'),
})

export const denyCall = operation({
  summary: 'Deny a waiting call',
  input: byId,
  run: (admin, { id }) => decide(admin, id, 'denied'),
})

async function decide(admin: Admin, id: string, decision: Decision): Promise<DecidedApproval> {
  const reply = await fromHolder(admin, id, (channel) => askHolder(channel, 'decide', id, decision, admin.actor))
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
