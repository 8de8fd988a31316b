import { Refusal } from '../../policy/refusal.ts'
import type { Listener, Outcome, OutgoingRequest, PendingRequest, Route } from '../route.ts'
import { isSuccess } from '../transport.ts'

const RECONNECT_MS = 1000
const MAX_RECONNECT_MS = 60_000
/** How long a request waits for the stream, since some servers send no head until they have an event. */
const READY_MS = 250
/** The server offers no stream, or not to this session. Any other refusal, such as a pause, may pass. */
const FINAL_STATUSES = [400, 401, 404, 405]
const STOPPED = new Refusal('cancelled', 'Nobody listens any more.')

/** The stream on which a server speaks outside any call. It is opened again whenever it drops. */
export class ListeningStream {
  /** Resolves when the server has accepted or refused it, or has had its time to. */
  readonly ready: Promise<void>
  #pending: PendingRequest | undefined
  #timer: NodeJS.Timeout | undefined
  #waitMs = RECONNECT_MS

  constructor(route: Route, request: () => OutgoingRequest, listener: Listener, onEnd: (outcome: Outcome) => void) {
    this.ready = new Promise((ready) => {
      const onEvent: Listener['onEvent'] = (event) =>
        event.method === 'notifications/subscriptions/acknowledged' || (listener.onEvent?.(event) ?? false)
      const open = async (): Promise<void> => {
        this.#pending = route.ask(request(), { onHead: () => ready(), onEvent })
        const outcome = await this.#pending.outcome
        ready()
        if (!this.#pending) return
        if (FINAL_STATUSES.includes(outcome.status) || outcome.response?.member === 'error') return onEnd(outcome)
        this.#waitMs = isSuccess(outcome.status) ? RECONNECT_MS : Math.min(2 * this.#waitMs, MAX_RECONNECT_MS)
        this.#timer = setTimeout(open, this.#waitMs).unref()
      }
      setTimeout(ready, READY_MS).unref()
      void open()
    })
  }

  stop(): void {
    clearTimeout(this.#timer)
    this.#pending?.abort(STOPPED)
    this.#pending = undefined
  }
}
