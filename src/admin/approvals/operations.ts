import { z } from 'zod'
import { DECIDE_WAITING, LIST_WAITING, SHOW_WAITING } from '../../gateway/approvals/topics.ts'
import type { ApprovalDetail, DecidedApproval, Ruling, WaitingApproval } from '../../gateway/approvals/waiting.ts'
import { DAY_MS } from '../../policy/periods.ts'
import { Problem } from '../../problem.ts'
import type { Topic } from '../../store/peers/peers.ts'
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
    const { replies, silent } = await store.peers.askAll(LIST_WAITING, null)
    const data = replies.flatMap(({ reply }) => reply)
    data.sort((a, b) => Date.parse(a.requested_at) - Date.parse(b.requested_at))
    return silent.length > 0 ? { data, unreachable: silent.length } : { data }
  },
})

export const showApproval = operation({
  summary: 'Show a waiting call with its whole arguments',
  roles: APPROVERS,
  input: byId,
  run: (admin, { id }): Promise<ApprovalDetail> => fromHolder(admin, SHOW_WAITING, { id }),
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
  const reply = await fromHolder(admin, DECIDE_WAITING, { id, ruling })
  if (reply !== 'unrecorded') return reply
  throw new Problem('unavailable', 'The decision could not be recorded, so the call was refused; run "sablegw doctor".')
}

/** Asks every process, and gives the reply of the one that holds this request without waiting for the others. */
async function fromHolder<Request extends { id: string }, Reply>(
  { store }: Admin,
  topic: Topic<Request, Reply | undefined>,
  request: Request,
): Promise<Reply> {
  const { id } = request
  const missing = new Problem('not_found', `No call is waiting as "${id}": it may be decided, expired or withdrawn.`)
  const processIds = new Set([store.presence.id, ...(await store.presence.list()).map((process) => process.id)])
  const replies = [...processIds].map(
    async (to) => (await store.peers.ask(to, topic, request)) ?? Promise.reject(missing),
  )
  return Promise.any(replies).catch(({ errors }: AggregateError) => {
    if (errors.every((error) => error === missing)) throw missing
    throw new Problem('unavailable', `A sablegw process that may hold "${id}" does not answer; is it suspended?`)
  })
}
