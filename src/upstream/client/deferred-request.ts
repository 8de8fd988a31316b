import type { Refusal } from '../../policy/refusal.ts'
import { notSent, type Outcome, type PendingRequest } from '../route.ts'

/** A request that may have to wait, as for a handshake, before it can be sent. */
export class DeferredRequest implements PendingRequest {
  readonly outcome: Promise<Outcome>
  #current: PendingRequest | undefined
  #abortedFor: Refusal | undefined
  #isPaused = false
  #giveUp: (outcome: Outcome) => void = () => {}

  constructor(run: (deferred: DeferredRequest) => Promise<Outcome>) {
    this.outcome = new Promise((resolve, reject) => {
      this.#giveUp = resolve
      run(this).then(resolve, reject)
    })
  }

  /** Sends it, unless it was aborted meanwhile. It may be sent again only if the server did not run it. */
  async send(start: () => PendingRequest): Promise<Outcome> {
    if (this.#abortedFor) return notSent(this.#abortedFor)
    this.#current = start()
    if (this.#isPaused) this.#current.pause()
    return this.#current.outcome
  }

  /** The server has shown that it did not run what was sent. */
  unsend(): void {
    this.#current = undefined
  }

  pause(): void {
    this.#isPaused = true
    this.#current?.pause()
  }

  resume(): void {
    this.#isPaused = false
    this.#current?.resume()
  }

  renew(): void {
    this.#current?.renew()
  }

  abort(reason: Refusal, serverKnows?: boolean): void {
    this.#abortedFor = reason
    if (this.#current) this.#current.abort(reason, serverKnows)
    else this.#giveUp(notSent(reason))
  }
}
