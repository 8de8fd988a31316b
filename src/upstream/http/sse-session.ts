import { randomUUID } from 'node:crypto'
import { createParser } from 'eventsource-parser'
import type { Refusal } from '../../policy/refusal.ts'
import { withoutByteOrderMark } from '../../wire/byte-order-mark.ts'
import { editedBuffer } from '../../wire/edited-bytes.ts'
import { type JsonNode, readJson } from '../../wire/json.ts'
import { SESSION_HEADER } from '../../wire/mcp.ts'
import { errorText, idKey, isId, isUnreadable, type RpcMessage, readMessage, resultText } from '../../wire/rpc.ts'
import { MAX_REPLIES_IN_FLIGHT } from '../exchange.ts'
import { unreachable, unusable } from '../failures.ts'
import { RelayedAnswer } from '../relayed-answer.ts'
import { type HeaderMap, isSuccess, type Sending, type UpstreamRequest } from '../transport.ts'
import type { HttpTransport } from './transport.ts'

/** The stream's first event names where to post. */
const MAX_PREAMBLE_BYTES = 64 << 10
/** What the server says before its client has opened the stream for it. */
const MAX_UNHEARD = 16
const FOR_THE_SESSION = /^notifications\/(\w+\/list_changed|resources\/updated)$/

/** Why a URL gave no session: what it answered, if it did. */
export interface NoSession {
  status: number
  headers: HeaderMap
  failure?: Refusal
}

interface Waiting {
  answer: RelayedAnswer
  progressToken: string | undefined
}

const keyOf = (id: JsonNode | undefined): string | undefined => (isId(id) ? idKey(id) : undefined)

const ignore = (): void => {}

/** For a message of the gateway's own, of which only a failure matters. */
export const unheardAnswer = (fail: (failure: Refusal) => void = ignore): RelayedAnswer =>
  new RelayedAnswer({ delivered: ignore, head: ignore, message: ignore, end: ignore, fail })

/** A session on the HTTP+SSE transport of 2024-11-05: messages are posted, and all answers come on one stream. */
export class SseSession {
  readonly id: string = randomUUID()
  readonly opener: UpstreamRequest
  readonly opened: Promise<NoSession | undefined>
  usedAt: number = Date.now()
  readonly #http: HttpTransport
  readonly #onEnd: () => void
  readonly #stream: Sending
  readonly #waiting = new Map<string, Waiting>()
  readonly #unheard: Buffer[] = []
  #listener: RelayedAnswer | undefined
  #pauses = 0
  #repliesInFlight = 0
  #head: NoSession = { status: 0, headers: {} }
  #endedBy: Refusal | undefined
  #settle: (refusal: NoSession | undefined) => void = () => {}
  #path: string | undefined
  #authorization: HeaderMap = {}

  constructor(http: HttpTransport, request: UpstreamRequest, onEnd: () => void) {
    this.#http = http
    this.#onEnd = onEnd
    this.opener = { ...this.#own(request), method: 'GET', message: undefined, listening: true }
    this.opened = new Promise((resolve) => {
      this.#settle = resolve
    })
    const stop = (failure?: Refusal): void => this.end(failure)
    const preamble = createParser({
      onEvent: ({ event, data }) => {
        this.#path ??= event === 'endpoint' ? http.pathOf(data) : undefined
        if (this.#path) this.#settle(undefined)
        else if (event === 'endpoint') stop(unusable(http.server, 'it wants its messages sent to another origin'))
      },
    })
    let read = 0
    this.#stream = http.send(this.opener, {
      delivered() {},
      head: (status, headers) => {
        this.#head = { status, headers }
        if (!isSuccess(status)) stop()
      },
      received: (chunk) => {
        if (this.#path) return
        read += chunk.length
        if (read > MAX_PREAMBLE_BYTES) stop()
        else preamble.feed(withoutByteOrderMark(chunk).toString())
      },
      message: (bytes) => this.#route(bytes),
      end: () => stop(),
      fail: stop,
    })
  }

  get isBusy(): boolean {
    return this.#waiting.size > 0 || this.#path === undefined
  }

  get isListenedTo(): boolean {
    return this.#listener?.isOpen === true
  }

  /** Serves a POST or GET of Streamable HTTP. Resolves when it has been answered or given up. */
  serve(request: UpstreamRequest, answer: RelayedAnswer): Promise<void> {
    this.usedAt = Date.now()
    if (this.#endedBy) return Promise.resolve(answer.fail(this.#endedBy))
    if (request.message)
      return this.#post(request, readJson(editedBuffer(request.message.source, request.edits)), answer)
    this.#listener?.finish(200)
    this.#listener = answer
    answer.attachment = { pause: () => this.#pause(), abandoned() {} }
    answer.startStream()
    for (const bytes of this.#unheard.splice(0)) answer.event(bytes)
    return answer.closed
  }

  end(failure?: Refusal): void {
    this.#settle({ ...this.#head, failure })
    this.#endedBy ??= failure ?? unreachable(this.#http.server, { code: 'ECONNRESET' } as NodeJS.ErrnoException)
    this.#stream.abort()
    this.#onEnd()
    this.#listener?.finish(200)
    for (const { answer } of [...this.#waiting.values()]) answer.fail(this.#endedBy)
  }

  #pause(): () => void {
    if (this.#pauses++ === 0) this.#stream.pause()
    return () => --this.#pauses === 0 && this.#stream.resume()
  }

  /** The server knows of no session header. The scope keeps this session's cookies apart. */
  #own(request: UpstreamRequest): UpstreamRequest {
    const { [SESSION_HEADER]: _, ...headers } = request.headers
    if (headers.authorization) this.#authorization = { authorization: headers.authorization }
    return { ...request, headers, edits: [], scope: this.id }
  }

  async #post(request: UpstreamRequest, message: JsonNode, answer: RelayedAnswer): Promise<void> {
    const key = message.get('method') && keyOf(message.get('id'))
    const progressToken = keyOf(message.get('params')?.get('_meta')?.get('progressToken'))
    if (key) this.#waiting.set(key, { answer, progressToken })
    let status = 0
    let body: Buffer | undefined
    const sending = this.#http.send(
      { ...this.#own(request), method: 'POST', message, listening: false, path: this.#path },
      {
        delivered: () => answer.delivered(),
        head(answered, headers) {
          status = answered
          if (!isSuccess(status)) Object.assign(answer.headers, headers)
        },
        message(bytes) {
          body = bytes
        },
        end() {
          if (!isSuccess(status)) answer.finish(status, body)
          else if (!key) answer.finish(202)
        },
        fail: (failure) => answer.fail(failure),
      },
    )
    answer.attachment = { pause: () => this.#pause(), abandoned: () => sending.abort() }
    await answer.closed
    if (key && this.#waiting.get(key)?.answer === answer) this.#waiting.delete(key)
  }

  #route(bytes: Buffer): void {
    const calls = [...this.#waiting.values()].filter(({ answer }) => answer.isOpen)
    let message: RpcMessage
    try {
      message = readMessage(withoutByteOrderMark(bytes))
    } catch (error) {
      if (!isUnreadable(error)) throw error
      // Whose it is cannot be read, but a lone request should hear why it fails.
      return void (calls.length === 1 && calls[0]?.answer.event(bytes))
    }
    const { method, id } = message
    if (method === undefined) return void this.#waiting.get(keyOf(id) ?? '')?.answer.finish(200, bytes)
    if (method === 'notifications/progress') {
      const token = keyOf(message.params?.get('progressToken'))
      return void calls.find(({ progressToken }) => token && progressToken === token)?.answer.event(bytes)
    }
    const listener = this.isListenedTo ? this.#listener : undefined
    const hearer = FOR_THE_SESSION.test(method) ? listener : (calls.at(-1)?.answer ?? listener)
    if (id && method === 'ping') this.#reply(resultText(id.text(), '{}'))
    else if (hearer) hearer.event(bytes)
    else if (this.#unheard.length < MAX_UNHEARD && bytes.length < MAX_PREAMBLE_BYTES) this.#unheard.push(bytes)
    else if (id) this.#reply(errorText(id.text(), -32601, 'This caller cannot be asked.'))
  }

  #reply(text: string): void {
    if (++this.#repliesInFlight > MAX_REPLIES_IN_FLIGHT) {
      return void this.end(unusable(this.#http.server, 'it sent too many requests of its own'))
    }
    const request = { ...this.opener, headers: this.#authorization }
    void this.#post(request, readJson(Buffer.from(text)), unheardAnswer()).then(() => this.#repliesInFlight--)
  }
}
