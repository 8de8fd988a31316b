/** What a call that asked for approval is told. */
import { Refusal } from '../../policy/refusal.ts'
import type { ApprovalStamp } from '../../receipts/record.ts'
import type { WaitingApproval } from './waiting.ts'

export type Verdict = ApprovalStamp | Refusal

/** The hold ended with no decision. The sentence is for the model. */
export interface Pending {
  pending: string
}

export const STOPPING: Refusal = new Refusal(
  'interrupted',
  'The gateway is stopping, so the call did not run; try again later.',
)
export const UNRECORDED: Refusal = new Refusal(
  'ledger_unavailable',
  'The gateway cannot record an approval just now, so the tool did not run; try again later.',
)

export function denied({ id, reason }: WaitingApproval, theirReason: string | undefined): Refusal {
  const sentence = `A person denied this call (${id}), so it did not run; do not retry it. ${reason}`
  return new Refusal('approval_denied', theirReason ? `${sentence} The person's reason: ${theirReason}` : sentence)
}

export const undecided = ({ id, reason }: WaitingApproval): Refusal =>
  new Refusal(
    'approval_denied',
    `Nobody approved this call (${id}) in time, so it did not run; tell the user. ${reason}`,
  )

export function pending({ id, expires_at, reason }: WaitingApproval): Pending {
  return {
    pending:
      `Approval is pending: this call has not run, because a person must approve it first (${id}, open until ` +
      `${expires_at}). ${reason} Retry the same call with exactly the same arguments to wait for the decision. ` +
      'Retrying is free.',
  }
}

/** Verdicts that came while no call was held. Each answers one retry. */
export class UnclaimedVerdicts {
  readonly #kept = new Map<string, { verdict: Verdict; from: number; until: number }>()

  keep(identity: string, verdict: Verdict, forMs: number): void {
    this.#kept.set(identity, { verdict, from: Date.now(), until: Date.now() + forMs })
  }

  claim(identity: string): Verdict | undefined {
    const now = Date.now()
    // A clock that is set back must not make one last longer.
    for (const [other, { from, until }] of this.#kept) if (now < from || until <= now) this.#kept.delete(other)
    const kept = this.#kept.get(identity)
    this.#kept.delete(identity)
    return kept?.verdict
  }
}
