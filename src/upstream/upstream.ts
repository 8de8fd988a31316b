import type { Server } from '../store/registry/entities.ts'
import { readJson } from '../wire/json.ts'
import { scrubber } from './credentials/scrub.ts'
import { Exchange, type ExchangeHost } from './exchange.ts'
import { forOperator } from './failures.ts'
import { RequestIds } from './request-ids.ts'
import type { Listener, Outcome, OutgoingRequest, PendingRequest, Route } from './route.ts'
import { type HeaderMap, OversizedAnswer, type Sender, senderOf, type Transport } from './transport.ts'

/** These say nothing of the server's health: clients provoke them to find their way. */
export const STEERING_STATUSES: number[] = [400, 404, 405]

/** One server, with the transport that reaches it. */
export class Upstream implements Route, ExchangeHost {
  /** Replaced when a setting changes that the transport does not depend on. */
  server: Server
  readonly transport: Transport
  /** When it last gave a usable answer. */
  answeredAt = 0
  readonly requestIds: RequestIds = new RequestIds()
  readonly #onHealth: ((problem: string | null) => void) | undefined
  #scrubbing: { credentials: string[]; scrub: (bytes: Buffer) => Buffer } | undefined

  constructor(server: Server, transport: Transport, onHealth?: (problem: string | null) => void) {
    this.server = server
    this.transport = transport
    this.#onHealth = onHealth
  }

  ask(outgoing: OutgoingRequest, listener: Listener = {}): PendingRequest {
    return new Exchange(this, outgoing, listener)
  }

  /** Sends a notification or a response of the gateway's own. */
  tell(from: Sender & { headers: HeaderMap }, text: string): Promise<Outcome> {
    const message = readJson(Buffer.from(text))
    const { 'mcp-method': _method, 'mcp-name': _name, ...headers } = from.headers
    return this.ask({ ...senderOf(from), method: 'POST', headers, message, id: undefined, edits: [], listening: false })
      .outcome
  }

  scrub(bytes: Buffer): Buffer {
    const credentials = this.transport.credentials()
    if (this.#scrubbing?.credentials !== credentials)
      this.#scrubbing = { credentials, scrub: scrubber(credentials, 'json') }
    return this.#scrubbing.scrub(bytes)
  }

  holdsCredential(text: string): boolean {
    return this.transport.credentials().length > 0 && this.scrub(Buffer.from(JSON.stringify(text))).includes('[sealed]')
  }

  noteOutcome({ failure, status }: Outcome): void {
    if (!failure) {
      this.answeredAt = Date.now()
      return void this.#onHealth?.(null)
    }
    const isServersFault = failure.code.startsWith('upstream_') && !(failure instanceof OversizedAnswer)
    if (isServersFault && !STEERING_STATUSES.includes(status)) this.#onHealth?.(forOperator(failure))
  }
}
