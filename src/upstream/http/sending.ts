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
import { type BodyReader, bodyReader, DECOMPRESSORS } from './body.ts'

/** The last three are for the gateway alone. */
const KEPT_HEADERS = [SESSION_HEADER, VERSION_HEADER, ...TRACE_HEADERS, 'location', 'www-authenticate', 'retry-after']
const DEFAULT_RETRY_MS = 1000
const MIN_RETRY_MS = 50
const MAX_RETRY_MS = 60_000

export interface Endpoint {
  server: Server
  dispatch(request: UpstreamRequest, body: Buffer | undefined, handler: Dispatcher.DispatchHandler): void
}

/** One request to an HTTP server, and the GETs that resume its stream. The request itself is sent only once. */
export class HttpSending implements Sending, Dispatcher.DispatchHandler {
  readonly #endpoint: Endpoint
  readonly #request: UpstreamRequest
  readonly #sink: UpstreamSink
  #controller: Dispatcher.DispatchController | undefined
  #reader: BodyReader | undefined
  #decompressor: Transform | undefined
  #resumeFrom = ''
  #retryMs = DEFAULT_RETRY_MS
  #retryTimer: NodeJS.Timeout | undefined
  #paused = false
  #over = false

  constructor(endpoint: Endpoint, request: UpstreamRequest, sink: UpstreamSink) {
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
    const { server } = this.#endpoint
    const isEvents = /^text\/event-stream/i.test(String(headers['content-type']))
    if (!this.#resumeFrom) this.#sink.head(status, keptHeaders(headers))
    else if (!isSuccess(status) || !isEvents) {
      return void this.#fail(unusable(server, `it hung up, and would not resume its stream (HTTP ${status})`))
    }
    const framing = isEvents ? 'events' : this.#request.listening && isSuccess(status) ? 'lines' : 'whole'
    this.#reader = bodyReader(framing, server.max_response_bytes, (bytes) => this.#over || this.#sink.message(bytes))
    const encoding = String(headers['content-encoding'] ?? 'identity').toLowerCase()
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
    if (!this.#over) this.#sink.received?.(chunk.length)
    try {
      if (!this.#over) this.#reader?.push(chunk)
    } catch (error) {
      if (!(error instanceof TooLarge)) throw error
      this.#fail(new OversizedAnswer(this.#endpoint.server))
    }
  }

  #canResume(): boolean {
    const reader = this.#reader
    const hasId = reader instanceof SseReader && (reader.lastEventId || this.#resumeFrom) !== ''
    return hasId && !isModern(this.#request.headers[VERSION_HEADER])
  }

  #ended(): void {
    this.#reader?.end()
    if (!this.#over) this.#sink.end(this.#canResume() ? () => this.#resumeLater() : undefined)
  }

  #resumeLater(): void {
    const { lastEventId, retryMs } = this.#reader as SseReader
    this.#resumeFrom = lastEventId || this.#resumeFrom
    this.#retryMs = Math.min(Math.max(retryMs ?? this.#retryMs, MIN_RETRY_MS), MAX_RETRY_MS)
    this.#decompressor?.destroy()
    this.#reader = this.#decompressor = this.#controller = undefined
    const headers = { ...this.#request.headers, 'last-event-id': this.#resumeFrom }
    const resumption = { ...this.#request, method: 'GET' as const, headers }
    this.#retryTimer = setTimeout(() => this.#endpoint.dispatch(resumption, undefined, this), this.#retryMs)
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
