import type { Refusal } from '../policy/refusal.ts'
import type { HeaderMap, Sending, UpstreamSink } from './transport.ts'

/** What an answer is attached to while it is open. */
export interface Attachment {
  /** Returns the function that resumes. */
  pause(): (() => void) | undefined
  abandoned(): void
}

/** The answer to one request, from a channel that many share, in the shape that Streamable HTTP would give it. */
export class RelayedAnswer implements Sending {
  readonly headers: HeaderMap = {}
  attachment: Attachment | undefined
  #sink: UpstreamSink | undefined
  #isStream = false
  #closed: Promise<void> | undefined
  #onClose: (() => void) | undefined
  #resume: (() => void) | undefined

  constructor(sink: UpstreamSink) {
    this.#sink = sink
  }

  /** Resolves once it has ended, in whatever way. */
  get closed(): Promise<void> {
    this.#closed ??= new Promise((resolve) => {
      if (this.isOpen) this.#onClose = resolve
      else resolve()
    })
    return this.#closed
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
    this.#sink?.head(200, this.headers)
  }

  event(message: Buffer): void {
    this.startStream()
    this.#sink?.message(message)
  }

  /** The status counts only if no event came first. */
  finish(status: number, body?: Buffer): void {
    if (!this.#isStream) this.#sink?.head(status, this.headers)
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
    this.#onClose?.()
    return sink
  }
}
