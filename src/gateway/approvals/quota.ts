import { Refusal } from '../../policy/refusal.ts'
import type { ApprovalRequest } from './request.ts'

export const MAX_WAITING_CALLS = 32
const MAX_WAITING_BYTES = 16 << 20
/** A cancelled request keeps its place this long, or asking and cancelling could fill the ledger and ring a phone. */
const CANCELLED_COUNTS_MS = 5 * 60_000

/** Bounds what one root key, with all the keys delegated from it, can have waiting. */
export class Quota {
  #cancelled: { rootId: string; until: number }[] = []

  noteWithdrawn(rootId: string, { code }: Refusal): void {
    // An agent can also cancel by asking with a delegated key that is about to expire.
    if (code !== 'cancelled' && code !== 'key_expired') return
    this.#cancelled.push({ rootId, until: Date.now() + CANCELLED_COUNTS_MS })
  }

  /** Whether one more call may be held for `wanted`, which need not be among `requests` yet. */
  refusal(wanted: ApprovalRequest, requests: Iterable<ApprovalRequest>): Refusal | undefined {
    const now = Date.now()
    this.#cancelled = this.#cancelled.filter(({ until }) => until > now && until <= now + CANCELLED_COUNTS_MS)
    let calls = this.#cancelled.filter(({ rootId }) => rootId === wanted.rootId).length
    let bytes = 0
    for (const request of new Set([...requests, wanted])) {
      if (request.rootId !== wanted.rootId) continue
      const copies = request === wanted ? request.waiters.size + 1 : Math.max(1, request.waiters.size)
      calls += copies
      bytes += copies * request.summary.args_len
    }
    if (calls > MAX_WAITING_CALLS) {
      const cause = `This key has ${MAX_WAITING_CALLS} calls that wait for approval or were cancelled while waiting`
      return new Refusal('rate_limited', `${cause}; try again in a few minutes.`)
    }
    if (bytes > MAX_WAITING_BYTES) {
      const cause = `The arguments of this key's calls that wait for approval may total ${MAX_WAITING_BYTES >> 20} MiB`
      return new Refusal('rate_limited', `${cause}; send less, or try again once the others are decided.`)
    }
    return undefined
  }
}
