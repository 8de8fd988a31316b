import { Refusal } from '../policy/refusal.ts'
import type { PendingRequest } from '../upstream/route.ts'

export const CANCELLED: Refusal = new Refusal('cancelled', 'The caller cancelled this request.')

/** The one way to cut a request short, whoever wants that and whatever it waits for. */
export class Cancellation {
  /** Set once it has been cut short. */
  reason: Refusal | undefined
  /** The request at the server, once there is one. */
  pending: PendingRequest | undefined
  #controller: AbortController | undefined

  /** Aborts with the refusal as its reason. It is made on first use, as most calls wait for nothing but the server. */
  get signal(): AbortSignal {
    this.#controller ??= new AbortController()
    if (this.reason) this.#controller.abort(this.reason)
    return this.#controller.signal
  }

  /** `serverKnows` says that the caller's own cancellation has been passed on. */
  cancel(reason: Refusal, serverKnows = false): void {
    this.reason ??= reason
    this.#controller?.abort(reason)
    this.pending?.abort(reason, serverKnows)
  }

  /** Waits for work that others may share, and so goes on after a cancellation. */
  race<T>(work: Promise<T>): Promise<T | Refusal> {
    const { signal } = this
    return new Promise((resolve, reject) => {
      if (signal.aborted) resolve(signal.reason)
      signal.addEventListener('abort', () => resolve(signal.reason), { once: true })
      work.then(resolve, reject)
    })
  }
}
