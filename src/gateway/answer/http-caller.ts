import type { IncomingMessage, ServerResponse } from 'node:http'
import type { SignedReceipt } from '../../store/ledger/signed-receipt.ts'
import { sseEvent } from '../../wire/sse.ts'
import { NO_ROOM } from '../held-bytes.ts'
import { Caller } from './caller.ts'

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
/** An answer this short always has room, so that a refusal has. */
const SHORT_BYTES = 4096
/** A caller that takes in nothing of its answer for this long loses its connection. */
const UNREAD_MS = 30_000

/** The way back to an agent: one JSON answer, or an event stream once anything must be sent before the answer. */
export class HttpCaller extends Caller {
  readonly #response: ServerResponse
  #queued: Buffer[] = []
  #onDrained: (() => void) | undefined
  #speakAt = Date.now() + FIRST_SIGN_OF_LIFE_MS

  constructor(request: IncomingMessage, response: ServerResponse) {
    super()
    this.acceptsStream = /text\/event-stream(?!\s*;\s*q=0(\.0*)?\s*(,|$))/i.test(request.headers.accept ?? '')
    this.#response = response
    response.on('close', () => {
      this.#onDrained?.()
      if (!response.writableEnded) this.events?.onHangUp()
    })
  }

  override get isGone(): boolean {
    const { destroyed, writableEnded, req } = this.#response
    return destroyed || writableEnded || req.socket.destroyed
  }

  override get isCongested(): boolean {
    return this.#response.writableNeedDrain
  }

  override startStream(): void {
    if (this.isStreaming || this.isGone) return
    this.isStreaming = true
    this.#speakAt = Date.now() + COMMENT_EVERY_MS
    this.#response.writeHead(200, { ...this.headers, ...STREAM_HEADERS }).flushHeaders()
  }

  /** Events that arrive together leave in one write. */
  override relay(message: Buffer): void {
    if (this.#queued.length === 0) queueMicrotask(() => this.#flush())
    this.#queued.push(...sseEvent(message))
  }

  override keepAlive(now: number): void {
    // A request that was queued behind another on its connection is not told when that closes.
    if (this.isGone) return void this.#onDrained?.()
    if (now < this.#speakAt || !(this.acceptsStream || this.isStreaming) || this.isCongested) return
    this.#queued.push(COMMENT)
    this.#flush()
  }

  override answer(status: number, parts: Buffer[], receipt?: SignedReceipt): void {
    if (this.isGone) return
    const response = this.#response
    const length = parts.reduce((sum, part) => sum + part.length, 0)
    // An answer with a receipt was counted as it arrived.
    if (length > SHORT_BYTES && this.holding?.keepOnly(length) === false && !receipt) return void this.refuse(NO_ROOM)
    if (this.isStreaming || this.#queued.length > 0) {
      this.#flush()
      return void response.end(length > 0 ? Buffer.concat(sseEvent(Buffer.concat(parts))) : undefined)
    }
    const { headers } = this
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

  /** Gives the request's memory back once the last of its answer has left, or can no longer. */
  releaseWhenSent(): void {
    const response = this.#response
    const { socket } = response.req
    if (response.writableFinished || response.destroyed || socket.destroyed) return void this.holding?.close()
    const release = (): void => {
      socket.off('close', release)
      this.holding?.close()
    }
    response.once('close', release)
    // One that is queued behind another on its connection is not told when that closes.
    if (!response.socket) socket.setMaxListeners(0).once('close', release)
    if (response.writableEnded) response.setTimeout(UNREAD_MS, () => socket.destroy())
  }

  #flush(): void {
    const queued = this.#queued
    this.#queued = []
    if (queued.length === 0 || this.isGone) return
    this.startStream()
    this.#speakAt = Date.now() + COMMENT_EVERY_MS
    const events = Buffer.concat(queued)
    this.holding?.add(events.length)
    const hasRoom = this.#response.write(events, () => this.holding?.release(events.length))
    if (!hasRoom && !this.#onDrained) this.events?.onCongestion(this.#drained())
  }

  #drained(): Promise<void> {
    return new Promise((resolve) => {
      this.#onDrained = (): void => {
        this.#onDrained = undefined
        resolve()
      }
      this.#response.once('drain', this.#onDrained)
    })
  }
}
