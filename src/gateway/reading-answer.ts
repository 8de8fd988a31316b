import type { Refusal } from '../policy/refusal.ts'
import { unusable } from '../upstream/failures.ts'
import { isUnreadable } from '../wire/rpc.ts'
import type { Visit } from './visit.ts'

/** Tells a fault in the server's answer from one in the caller's request. */
export class UnusableAnswer extends Error {
  readonly refusal: Refusal

  constructor(refusal: Refusal) {
    super(refusal.message)
    this.refusal = refusal
  }
}

export function readingAnswer<T>({ grant }: Visit, read: () => T): T {
  try {
    return read()
  } catch (error) {
    throw isUnreadable(error) ? new UnusableAnswer(unusable(grant.server, error.message)) : error
  }
}
