import { SESSION_HEADER } from '../../wire/mcp.ts'
import { unusable } from '../failures.ts'
import { bearsIdOf } from '../not-run.ts'
import { RelayedAnswer } from '../relayed-answer.ts'
import {
  type HeaderMap,
  isSuccess,
  type Sending,
  type Transport,
  type UpstreamRequest,
  type UpstreamSink,
} from '../transport.ts'
import { SseSession } from './sse-session.ts'
import { SseTransport } from './sse-transport.ts'
import type { HttpTransport } from './transport.ts'

/** How long a URL that refused a POST gets to show that it is on the old transport. */
const FALLBACK_MS = 5000
/** A URL that was on neither may have been starting up, so it is asked again, but not at every call. */
const RECHECK_MS = 30_000

interface Rejection {
  status: number
  headers: HeaderMap
  body?: Buffer
}

/** Whether this is how a URL that takes no POST would answer. */
function suggestsOldTransport({ message, headers }: UpstreamRequest, status: number): boolean {
  const isInitialize = message?.get('method')?.string() === 'initialize'
  return status === 405 || (status === 404 && !headers[SESSION_HEADER]) || (status === 400 && isInitialize)
}

/**
 * Streamable HTTP, or the HTTP+SSE transport before it. As the specification advises, a URL that refuses a POST is
 * asked for a stream, and one whose first event names an endpoint is on the old transport.
 */
export class EitherHttpTransport implements Transport {
  readonly #http: HttpTransport
  readonly #sse: SseTransport
  #kind: 'streamable' | 'sse' | undefined
  #recheckAt = 0

  constructor(http: HttpTransport) {
    this.#http = http
    this.#sse = new SseTransport(http)
  }

  send(request: UpstreamRequest, sink: UpstreamSink): Sending {
    if (this.#kind === 'streamable' || (!this.#kind && !request.message)) return this.#http.send(request, sink)
    if (!this.#kind) return this.#tryStreamable(request, sink)
    const answer = new RelayedAnswer(sink)
    queueMicrotask(() => answer.isOpen && !this.#sse.serve(request, answer) && this.#openSession(request, answer))
    return answer
  }

  credentials(): string[] {
    return this.#http.credentials()
  }

  async close(force: boolean): Promise<void> {
    await this.#sse.close(force)
    await this.#http.close(force)
  }

  #tryStreamable(request: UpstreamRequest, sink: UpstreamSink): Sending {
    let rejection: Rejection | undefined
    let current = this.#http.send(request, {
      delivered: () => sink.delivered(),
      head: (status, headers) => {
        if (isSuccess(status)) this.#kind ??= 'streamable'
        if (performance.now() >= this.#recheckAt && suggestsOldTransport(request, status))
          rejection = { status, headers }
        else sink.head(status, headers)
      },
      received: (chunk) => rejection || sink.received?.(chunk),
      message: (body) => (rejection ? Object.assign(rejection, { body }) : sink.message(body)),
      end: (resume) => {
        if (!rejection) return sink.end(resume)
        const answer = new RelayedAnswer(sink)
        current = answer
        if (bearsIdOf(request, rejection.body)) relay(rejection, answer)
        else void this.#openSession(request, answer, rejection)
      },
      fail: (failure) => sink.fail(failure),
    })
    return { pause: () => current.pause(), resume: () => current.resume(), abort: () => current.abort() }
  }

  /** `rejection` is how the request fared as Streamable HTTP, if it was tried so. */
  async #openSession(request: UpstreamRequest, answer: RelayedAnswer, rejection?: Rejection): Promise<void> {
    const patience = rejection && setTimeout(() => answer.attachment?.abandoned(), FALLBACK_MS)
    const opened = await this.#sse.open(request, answer).finally(() => clearTimeout(patience))
    if (opened instanceof SseSession) {
      this.#kind = 'sse'
      if (!answer.isOpen || (rejection && this.#sse.serve(request, answer))) opened.end()
      else this.#sse.serveFirst(opened, request, answer)
      return
    }
    const { status, failure } = opened
    // The server may have moved on to the newer transport.
    if (!rejection && (status === 400 || status === 404 || status === 405)) this.#kind = undefined
    if (status === 401 || status === 403) return void relay(opened, answer)
    if (rejection && answer.isOpen) this.#recheckAt = performance.now() + RECHECK_MS
    if (failure && (!rejection || isSuccess(status))) answer.fail(failure)
    else if (rejection || !isSuccess(status)) relay(rejection ?? opened, answer)
    else answer.fail(unusable(this.#http.server, 'its stream named no endpoint'))
  }
}

function relay({ status, headers, body }: Rejection, answer: RelayedAnswer): void {
  Object.assign(answer.headers, headers)
  answer.finish(status, body)
}
