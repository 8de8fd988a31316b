import type { Refusal } from '../../policy/refusal.ts'
import type { HeaderMap, Sending, UpstreamSink } from '../transport.ts'

/** What an exchange is attached to while it is open. */
export interface Attachment {
  /** Returns the function that resumes. */
  pause(): (() => void) | undefined
  abandoned(): void
}

/** The answer to one request, in the shape that an HTTP server would give it. */
export class Exchange implements Sending {
  readonly headers: HeaderMap = {}
  attachment: Attachment | undefined
  #sink: UpstreamSink | undefined
  #isStream = false
  #resume: (() => void) | undefined

  constructor(sink: UpstreamSink) {
    this.#sink = sink
  }

  get isOpen(): boolean {
    return this.#sink !== undefined
  }

  delivered(): void {
    this.#sink?.delivered()
  }

  startStream(): void {
    if (this.#isStream) return
    this.#isStream = true
    this.#sink?.head(200, { ...this.headers, 'content-type': 'text/event-stream' })
  }

  event(message: Buffer): void {
    this.startStream()
    this.#sink?.message(message)
  }

  /** The status counts only if no event came first. */
  finish(status: number, body?: Buffer): void {
    if (!this.#isStream) this.#sink?.head(status, body ? { ...this.headers, 'content-type': 'application/json' } : {})
    if (body) this.#sink?.message(body)
    this.#close()?.end()
  }

  fail(failure: Refusal): void {
    this.#close()?.fail(failure)
  }

  pause(): void {
    if (this.isOpen) this.#resume ??= this.attachment?.pause()
  }

  resume(): void {
    this.#resume?.()
    this.#resume = undefined
  }

  abort(): void {
    if (this.#close()) this.attachment?.abandoned()
  }

  #close(): UpstreamSink | undefined {
    const sink = this.#sink
    this.#sink = undefined
    this.resume()
    return sink
  }
}
