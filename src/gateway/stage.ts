import type { Refusal } from '../policy/refusal.ts'
import type { SignedReceipt } from '../store/ledger/signed-receipt.ts'
import { unusable } from '../upstream/failures.ts'
import type { Outcome } from '../upstream/route.ts'
import { isUnreadable, type RpcResponse, readMessage, resultText } from '../wire/rpc.ts'
import type { Edit } from '../wire/splice.ts'
import type { Call } from './call.ts'

/** What came back, and what to change in it on the way to the caller. */
export interface Reply {
  outcome: Outcome
  /** Spliced in as it is sent. They are made after the fingerprint, so they may not touch a tool's result. */
  edits: Edit[]
  receipt: SignedReceipt | undefined
}

/** A refusal is of a request that was not sent, and goes on record as such. */
export type Answer = Reply | Refusal

export type Next = (call: Call) => Answer | Promise<Answer>

/** One step of a request. It may answer on the way in, or call `next` and act on the way back. */
export type Stage = (call: Call, next: Next) => Answer | Promise<Answer>

export function compose(stages: Stage[], last: Next): Next {
  return stages.reduceRight<Next>((next, stage) => (call) => stage(call, next), last)
}

export const replyOf = (outcome: Outcome): Reply => ({ outcome, edits: [], receipt: undefined })

/** An answer of the gateway's own: a result, or without one a bare 202. */
export function ownReply({ caller, request }: Call, result?: object): Reply {
  const text = result && JSON.stringify(request.isModern ? { ...result, resultType: 'complete' } : result)
  const response = text ? (readMessage(Buffer.from(resultText(caller.id, text))) as RpcResponse) : undefined
  return replyOf({ delivered: false, status: text ? 200 : 202, headers: {}, response, failure: undefined })
}

/** Reads in a server's answer. One with more than one reading is withheld, and the reply then has a failure. */
export function readAnswer<T>({ grant }: Call, { outcome }: Reply, read: () => T): T | undefined {
  try {
    return read()
  } catch (error) {
    if (!isUnreadable(error)) throw error
    outcome.response = undefined
    outcome.failure ??= unusable(grant.server, error.message)
    return undefined
  }
}
