import type { IncomingMessage, ServerResponse } from 'node:http'
import type { Refusal } from '../policy/refusal.ts'
import type { SignedReceipt } from '../store/ledger/chain.ts'
import type { HeaderMap } from '../upstream/transport.ts'
import { errorText } from '../wire/rpc.ts'
import { sseEvent } from '../wire/sse.ts'
import { refusalForm } from './refusal-answer.ts'

const FIRST_SIGN_OF_LIFE_MS = 10_000
const COMMENT_EVERY_MS = 15_000
const COMMENT = Buffer.from(':\n\n')
const STREAM_HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-cache, no-transform',
  'x-accel-buffering': 'no',
}
/** Parts this small on average cost less to copy into one buffer than to write one by one. */
const JOIN_UP_TO_BYTES = 8192

/** What the caller's side of a request can do to the rest of it. */
export interface CallerEvents {
  onHangUp(): void
  onCongestion(isCongested: boolean): void
}

/** The way back to an agent: one JSON answer, or an event stream once anything must be sent before the answer. */
export class Caller {
  /** The request's id as JSON text. */
  id = 'null'
  isMcpClient = false
  readonly acceptsStream: boolean
  /** Sent with the answer or the start of the stream. */
  readonly headers: HeaderMap = {}
  isStreaming = false
  events: CallerEvents | undefined
  readonly #response: ServerResponse
  #queued: Buffer[] = []
  #speakAt = Date.now() + FIRST_SIGN_OF_LIFE_MS

  constructor(request: IncomingMessage, response: ServerResponse) {
    this.acceptsStream = /text\/event-stream(?!\s*;\s*q=0(\.0*)?\s*(,|$))/i.test(request.headers.accept ?? '')
    this.#response = response
    response.on('close', () => response.writableEnded || this.events?.onHangUp())
  }

  get isGone(): boolean {
    const { destroyed, writableEnded, req } = this.#response
    return destroyed || writableEnded || req.socket.destroyed
  }

  startStream(): void {
    if (this.isStreaming || this.isGone) return
    this.isStreaming = true
    this.#speakAt = Date.now() + COMMENT_EVERY_MS
    this.#response.on('drain', () => this.events?.onCongestion(false))
    this.#response.writeHead(200, { ...this.headers, ...STREAM_HEADERS }).flushHeaders()
  }

  /** Events that arrive together leave in one write. */
  relay(message: Buffer): void {
    if (this.#queued.length === 0) queueMicrotask(() => this.#flush())
    this.#queued.push(...sseEvent(message))
  }

  /** Shows proxies and clients that a silent request is alive. */
  keepAlive(now: number): void {
    if (now < this.#speakAt || !(this.acceptsStream || this.isStreaming) || this.#response.writableNeedDrain) return
    this.#queued.push(COMMENT)
    this.#flush()
  }

  /** Ends the request with a message given in parts, or with none. */
  answer(status: number, parts: Buffer[], receipt?: SignedReceipt): void {
    if (this.isGone) return
    const response = this.#response
    if (this.isStreaming || this.#queued.length > 0) {
      if (parts.length > 0) this.#queued.push(...sseEvent(Buffer.concat(parts)))
      this.#flush()
      return void response.end()
    }
    const { headers } = this
    const length = parts.reduce((sum, part) => sum + part.length, 0)
    if (length > 0) headers['content-type'] = 'application/json'
    if (status !== 204) headers['content-length'] = String(length)
    if (receipt) {
      headers['x-sable-receipt'] = receipt.signedBytes.toString('base64url')
      headers['x-sable-receipt-sig'] = receipt.signature
      headers['x-sable-receipt-signer'] = receipt.signer
    }
    response.writeHead(status, headers)
    if (length <= parts.length * JOIN_UP_TO_BYTES) return void response.end(Buffer.concat(parts, length))
    response.cork()
    for (const part of parts) response.write(part)
    response.end()
  }

  /** `status` replaces the refusal's own. */
  refuse(refusal: Refusal, receipt?: SignedReceipt, status?: number): void {
    const form = refusalForm(refusal, this.isMcpClient)
    const { code, message, retryAfterSeconds } = refusal
    const members = JSON.stringify({ code, retry_after_seconds: retryAfterSeconds, ...form.details }).slice(1, -1)
    const data = `{${members}${receipt ? `,"sable_receipt":${receipt.text}` : ''}}`
    this.headers['x-sable-error'] = code
    if (retryAfterSeconds) this.headers['retry-after'] = String(retryAfterSeconds)
    if (form.status === 401) this.headers['www-authenticate'] = 'Bearer realm="sablegw"'
    this.answer(status ?? form.status, [Buffer.from(errorText(this.id, form.rpcCode, message, data))], receipt)
  }

  #flush(): void {
    const queued = this.#queued
    this.#queued = []
    if (queued.length === 0 || this.isGone) return
    this.startStream()
    this.#speakAt = Date.now() + COMMENT_EVERY_MS
    if (!this.#response.write(Buffer.concat(queued))) this.events?.onCongestion(true)
  }
}
