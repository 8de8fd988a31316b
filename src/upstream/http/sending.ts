import type { IncomingHttpHeaders } from 'node:http'
import type { Transform } from 'node:stream'
import type { Dispatcher } from 'undici'
import type { Refusal } from '../../policy/refusal.ts'
import type { Server } from '../../store/registry/entities.ts'
import { editedBuffer } from '../../wire/edited-bytes.ts'
import { TooLarge } from '../../wire/lines.ts'
import { isModern, SESSION_HEADER, TRACE_HEADERS, VERSION_HEADER } from '../../wire/mcp.ts'
import { SseReader } from '../../wire/sse.ts'
import { unreachable, unusable } from '../failures.ts'
import {
  type HeaderMap,
  isSuccess,
  OversizedAnswer,
  type Sending,
  type UpstreamRequest,
  type UpstreamSink,
} from '../transport.ts'
import { type BodyReader, bodyReader, DECOMPRESSORS, framingOf } from './body.ts'
import type { SessionCookies } from './cookies.ts'

/** The last three are for the gateway alone. */
const KEPT_HEADERS = [SESSION_HEADER, VERSION_HEADER, ...TRACE_HEADERS, 'location', 'www-authenticate', 'retry-after']
const DEFAULT_RETRY_MS = 1000
const MIN_RETRY_MS = 50
const MAX_RETRY_MS = 60_000

export interface HttpRequest extends UpstreamRequest {
  /** In place of the server's own path and query. */
  path?: string
}

export interface Endpoint {
  server: Server
  cookies: SessionCookies
  dispatch(request: HttpRequest, body: Buffer | undefined, handler: Dispatcher.DispatchHandler): void
}

/** One request to an HTTP server, and the GETs that resume its stream. The request itself is sent only once. */
export class HttpSending implements Sending, Dispatcher.DispatchHandler {
  readonly #endpoint: Endpoint
  readonly #request: HttpRequest
  readonly #sink: UpstreamSink
  #controller: Dispatcher.DispatchController | undefined
  #reader: BodyReader | undefined
  #decompressor: Transform | undefined
  /** Of the answer that is being read. 0 until it begins. */
  #status = 0
  #isLabelledEvents = false
  #session: string | undefined
  #resumeFrom = ''
  #retryMs = DEFAULT_RETRY_MS
  #retryTimer: NodeJS.Timeout | undefined
  #paused = false
  #over = false
  #declaredBytes = 0

  constructor(endpoint: Endpoint, request: HttpRequest, sink: UpstreamSink) {
    this.#endpoint = endpoint
    this.#request = request
    this.#sink = sink
    endpoint.dispatch(request, request.message && editedBuffer(request.message.source, request.edits), this)
  }

  pause(): void {
    this.#paused = true
    ;(this.#decompressor ?? this.#controller)?.pause()
  }

  resume(): void {
    this.#paused = false
    ;(this.#decompressor ?? this.#controller)?.resume()
  }

  abort(): void {
    this.#over = true
    clearTimeout(this.#retryTimer)
    this.#decompressor?.destroy()
    this.#controller?.abort(new Error('aborted'))
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller
    if (this.#over) this.abort()
    else this.#sink.delivered()
  }

  onResponseStart(controller: Dispatcher.DispatchController, status: number, headers: IncomingHttpHeaders): void {
    if (status < 200) return
    const { server, cookies } = this.#endpoint
    this.#isLabelledEvents = /^text\/event-stream/i.test(String(headers['content-type']))
    const kept = keptHeaders(headers)
    const setCookie = headers['set-cookie']
    this.#session ??= kept[SESSION_HEADER]
    if (setCookie) cookies.keep(this.#request, this.#session, [setCookie].flat())
    this.#status = status
    if (!this.#resumeFrom) this.#sink.head(status, kept)
    else if (!isSuccess(status) && !this.#mayAskAgain()) {
      return void this.#fail(unusable(server, `it hung up, and would not resume its stream (HTTP ${status})`))
    }
    const encoding = String(headers['content-encoding'] ?? 'identity').toLowerCase()
    this.#declaredBytes = encoding === 'identity' ? Number(headers['content-length'] ?? 0) : 0
    if (encoding !== 'identity') this.#decompress(encoding, controller)
    if (this.#paused) this.pause()
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    if (!this.#decompressor) this.#read(chunk)
    else if (!this.#decompressor.write(chunk)) controller.pause()
  }

  onResponseEnd(): void {
    if (this.#decompressor) this.#decompressor.end()
    else this.#ended()
  }

  onResponseError(_controller: unknown, error: Error): void {
    if (this.#canResume()) this.#ended()
    else queueMicrotask(() => this.#fail(unreachable(this.#endpoint.server, error)))
  }

  #decompress(encoding: string, controller: Dispatcher.DispatchController): void {
    const fail = (): void => this.#fail(unusable(this.#endpoint.server, 'its answer cannot be decompressed'))
    this.#decompressor = DECOMPRESSORS.get(encoding)?.()
      .on('data', (chunk: Buffer) => this.#read(chunk))
      .on('drain', () => controller.resume())
      .on('end', () => this.#ended())
      .on('error', fail)
    if (!this.#decompressor) fail()
  }

  #read(chunk: Buffer): void {
    if (this.#over || (this.#resumeFrom && !isSuccess(this.#status))) return
    this.#sink.received?.(chunk)
    this.#reader ??= this.#readerFor(chunk)
    try {
      if (!this.#over) this.#reader?.push(chunk)
    } catch (error) {
      if (!(error instanceof TooLarge)) throw error
      this.#fail(new OversizedAnswer(this.#endpoint.server))
    }
  }

  #readerFor(firstChunk: Buffer): BodyReader | undefined {
    const framing = framingOf(firstChunk, this.#isLabelledEvents, this.#request.listening && isSuccess(this.#status))
    const maxBytes = this.#endpoint.server.max_response_bytes
    return (
      framing && bodyReader(framing, maxBytes, (bytes) => this.#over || this.#sink.message(bytes), this.#declaredBytes)
    )
  }

  /** Whether a refusal to resume may be only because we asked sooner than the server wanted. */
  #mayAskAgain(): boolean {
    return [409, 425, 429, 503].includes(this.#status) && !this.#request.listening
  }

  #canResume(): boolean {
    const hasId = (this.#events()?.lastEventId || this.#resumeFrom) !== '' && this.#status > 0
    return hasId && !isModern(this.#request.headers[VERSION_HEADER])
  }

  #events(): SseReader | undefined {
    return this.#reader instanceof SseReader ? this.#reader : undefined
  }

  #ended(): void {
    this.#reader?.end()
    if (!this.#over) this.#sink.end(this.#canResume() ? () => this.#resumeLater() : undefined)
  }

  #resumeLater(): void {
    const { lastEventId, retryMs } = this.#events() ?? {}
    const isFirst = !this.#resumeFrom && !this.#request.listening
    this.#resumeFrom = lastEventId || this.#resumeFrom
    this.#retryMs = Math.min(Math.max(retryMs ?? this.#retryMs, MIN_RETRY_MS), MAX_RETRY_MS)
    this.#decompressor?.destroy()
    this.#reader = this.#decompressor = this.#controller = undefined
    this.#status = 0
    const session = this.#session && { [SESSION_HEADER]: this.#session }
    const headers = { ...session, ...this.#request.headers, 'last-event-id': this.#resumeFrom }
    // Some servers lose a result that is ready while nobody is connected, so the first long wait is skipped.
    const waitMs = isFirst && this.#retryMs >= DEFAULT_RETRY_MS ? 0 : this.#retryMs
    const resumption = { ...this.#request, method: 'GET' as const, headers }
    this.#retryTimer = setTimeout(() => this.#endpoint.dispatch(resumption, undefined, this), waitMs)
  }

  #fail(failure: Refusal): void {
    if (this.#over) return
    this.abort()
    this.#sink.fail(failure)
  }
}

function keptHeaders(headers: IncomingHttpHeaders): HeaderMap {
  const kept: HeaderMap = {}
  for (const name of KEPT_HEADERS) {
    const value = headers[name]
    if (value !== undefined) kept[name] = typeof value === 'string' ? value : [...new Set(value)].join(', ')
  }
  return kept
}
