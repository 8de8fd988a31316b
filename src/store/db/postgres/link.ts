import { newId } from '../../ids.ts'
import { type Connection, type Link, type LinkAddress, MAX_REPLY_BYTES, MAX_REQUEST_BYTES } from '../engine.ts'
import type { Session } from './session.ts'

/** A notification holds under 8,000 bytes. */
const PART_CHARS = 7800
const MAX_UNFINISHED = 256

/** `message` is a request's id, which its reply has too. An empty reply means that none could be given. */
type Header = [kind: 'request' | 'reply', from: string, message: string, index: string, count: string]

/** Nodes need no route to each other: they talk by NOTIFY, each on a channel of its own. */
export class NotifyLink implements Link {
  readonly #connection: Connection
  readonly #session: Session
  readonly #unfinished = new Map<string, string[]>()
  readonly #awaited = new Map<string, (reply: Buffer) => void>()
  /** Where replies come. A command that only asks has no other. */
  readonly #replies = newId('replies')
  #reply: ((request: Buffer) => Promise<Buffer>) | undefined

  constructor(connection: Connection, session: Session) {
    this.#connection = connection
    this.#session = session
  }

  async listen(id: string, reply: (request: Buffer) => Promise<Buffer>): Promise<LinkAddress> {
    this.#reply = reply
    await this.#session.listen(id, (payload) => this.#hear(payload))
    return { id }
  }

  async send({ id }: LinkAddress, request: Buffer, signal: AbortSignal): Promise<Buffer> {
    await this.#session.listen(this.#replies, (payload) => this.#hear(payload))
    const message = newId('message')
    return new Promise<Buffer>((resolve, reject) => {
      this.#awaited.set(message, resolve)
      signal.addEventListener('abort', () => reject(signal.reason))
      this.#notify(id, 'request', message, request).catch(reject)
    }).finally(() => this.#awaited.delete(message))
  }

  /** The parts are one statement, so they arrive together and in order. */
  async #notify(channel: string, kind: Header[0], message: string, bytes: Buffer): Promise<void> {
    const text = bytes.toString('base64')
    const count = Math.max(1, Math.ceil(text.length / PART_CHARS))
    const parts = Array.from({ length: count }, (_, index) =>
      [kind, this.#replies, message, index, count, text.slice(index * PART_CHARS, (index + 1) * PART_CHARS)].join(' '),
    )
    await this.#connection.all('SELECT count(pg_notify(?, part)) FROM unnest(?::text[]) AS part', channel, parts)
  }

  #hear(payload: string): void {
    const [kind, from, message, index, count, part = ''] = payload.split(' ') as [...Header, string?]
    const maxBytes = kind === 'request' ? MAX_REQUEST_BYTES : MAX_REPLY_BYTES
    if (!((Number(count) - 1) * PART_CHARS * 0.75 <= maxBytes)) return
    if (this.#unfinished.size === MAX_UNFINISHED) this.#unfinished.clear()
    const parts = this.#unfinished.get(message) ?? []
    if (parts.length !== Number(index)) return
    this.#unfinished.set(message, parts)
    if (parts.push(part) < Number(count)) return
    this.#unfinished.delete(message)
    const bytes = Buffer.from(parts.join(''), 'base64')
    if (kind === 'reply') this.#awaited.get(message)?.(bytes)
    else void this.#answer(from, message, bytes)
  }

  async #answer(to: string, message: string, request: Buffer): Promise<void> {
    const reply = await this.#reply?.(request).catch(() => undefined)
    await this.#notify(to, 'reply', message, reply ?? Buffer.alloc(0)).catch(() => {})
  }
}
