import { Refusal } from '../../policy/refusal.ts'
import { bearsIdOf } from '../not-run.ts'
import type { HeaderMap, Sending, Transport, UpstreamRequest, UpstreamSink } from '../transport.ts'

/** What a request needs of the login. */
export interface TokenSource {
  /** Gives a token other than `stale`, or the reason why there is none. Never rejects. */
  renew(stale: string): Promise<string | Refusal>
  /** A renewed token was refused as well. */
  refused(token: string): Refusal
  /** Reads the challenge of a 403, and gives a refusal if a wider login would help. */
  forbidden(challenge: string): Refusal | undefined
}

/** One request with a bearer token. After a 401 that ran nothing, it is sent once more with a renewed one. */
export class AuthorizedSending implements Sending {
  readonly #inner: Transport
  readonly #login: TokenSource
  readonly #request: UpstreamRequest
  readonly #sink: UpstreamSink
  #sending: Sending | undefined
  #wasRenewed = false
  #paused = false
  #aborted = false

  constructor(inner: Transport, login: TokenSource, request: UpstreamRequest, sink: UpstreamSink) {
    this.#inner = inner
    this.#login = login
    this.#request = request
    this.#sink = sink
  }

  sendWith(token: string): this {
    const sink = this.#sink
    const headers = { ...this.#request.headers, authorization: `Bearer ${token}` }
    // Without a challenge, a 401 may be a tool's own, from behind the server. Its body tells.
    let unchallenged: { body?: Buffer } | undefined
    this.#sending = this.#inner.send(
      { ...this.#request, headers },
      {
        delivered: () => sink.delivered(),
        head: (status, answered) => {
          if (status === 401 && !answered['www-authenticate']) unchallenged = {}
          else this.#onHead(token, status, answered)
        },
        received: (chunk) => unchallenged || sink.received?.(chunk),
        message: (body) => (unchallenged ? Object.assign(unchallenged, { body }) : sink.message(body)),
        end: (resume) =>
          unchallenged ? this.#onUnauthorized(token, bearsIdOf(this.#request, unchallenged.body)) : sink.end(resume),
        fail: (failure) => sink.fail(failure),
      },
    )
    if (this.#paused) this.#sending.pause()
    return this
  }

  sendAfterRenewing(stale: string): this {
    this.#wasRenewed = true
    void this.#login.renew(stale).then((token) => {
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
    const lacksScope = status === 403 ? this.#login.forbidden(headers['www-authenticate'] ?? '') : undefined
    if (status !== 401 && !lacksScope) return void this.#sink.head(status, headers)
    this.#sending?.abort()
    if (lacksScope) this.#sink.fail(lacksScope)
    else this.#onUnauthorized(token, false)
  }

  #onUnauthorized(token: string, mayHaveRun: boolean): void {
    this.#sending = undefined
    if (this.#wasRenewed) this.#sink.fail(this.#login.refused(token))
    else if (!mayHaveRun || this.#request.message?.get('method')?.string() !== 'tools/call')
      this.sendAfterRenewing(token)
    else {
      void this.#login.renew(token)
      this.#sink.head(401, {})
      this.#sink.end()
    }
  }
}
