import { Refusal } from '../../policy/refusal.ts'
import type { HeaderMap, Sending, Transport, UpstreamRequest, UpstreamSink } from '../transport.ts'

/** What a request needs of the login. */
export interface Authority {
  /** Gives a token other than `stale`, or the reason why there is none. Never rejects. */
  renew(stale: string): Promise<string | Refusal>
  /** A renewed token was refused as well. */
  refused(token: string): Refusal
  /** Reads the challenge of a 403, and gives a refusal if a wider login would help. */
  forbidden(challenge: string): Refusal | undefined
}

/** One request with a bearer token. After a 401, which ran nothing, it is sent once more with a renewed one. */
export class AuthorizedSending implements Sending {
  readonly #inner: Transport
  readonly #authority: Authority
  readonly #request: UpstreamRequest
  readonly #sink: UpstreamSink
  #sending: Sending | undefined
  #wasRenewed = false
  #paused = false
  #aborted = false

  constructor(inner: Transport, authority: Authority, request: UpstreamRequest, sink: UpstreamSink) {
    this.#inner = inner
    this.#authority = authority
    this.#request = request
    this.#sink = sink
  }

  sendWith(token: string): this {
    const sink = this.#sink
    const headers = { ...this.#request.headers, authorization: `Bearer ${token}` }
    this.#sending = this.#inner.send(
      { ...this.#request, headers },
      {
        delivered: () => sink.delivered(),
        head: (status, answered) => this.#onHead(token, status, answered),
        received: (bytes) => sink.received?.(bytes),
        message: (bytes) => sink.message(bytes),
        end: (resume) => sink.end(resume),
        fail: (failure) => sink.fail(failure),
      },
    )
    if (this.#paused) this.#sending.pause()
    return this
  }

  sendAfterRenewing(stale: string): this {
    this.#wasRenewed = true
    void this.#authority.renew(stale).then((token) => {
      if (this.#aborted) return
      if (token instanceof Refusal) this.#sink.fail(token)
      else this.sendWith(token)
    })
    return this
  }

  pause(): void {
    this.#paused = true
    this.#sending?.pause()
  }

  resume(): void {
    this.#paused = false
    this.#sending?.resume()
  }

  abort(): void {
    this.#aborted = true
    this.#sending?.abort()
  }

  #onHead(token: string, status: number, headers: HeaderMap): void {
    const lacksScope = status === 403 ? this.#authority.forbidden(headers['www-authenticate'] ?? '') : undefined
    if (status !== 401 && !lacksScope) return void this.#sink.head(status, headers)
    this.#sending?.abort()
    this.#sending = undefined
    if (lacksScope || this.#wasRenewed) this.#sink.fail(lacksScope ?? this.#authority.refused(token))
    else this.sendAfterRenewing(token)
  }
}
