import type { Server } from '../store/registry/entities.ts'
import { readJson } from '../wire/json.ts'
import { scrubber } from './credentials/scrub.ts'
import { Exchange, type ExchangeHost } from './exchange.ts'
import { forOperator, withoutFlags } from './failures.ts'
import { RequestIds } from './request-ids.ts'
import type { Listener, Outcome, OutgoingRequest, PendingRequest, Route } from './route.ts'
import { type HeaderMap, OversizedAnswer, type Sender, senderOf, type Transport } from './transport.ts'

/** These say nothing of the server's health: clients provoke them to find their way. */
export const STEERING_STATUSES: number[] = [400, 404, 405]

interface UpstreamOptions {
  credential?: string
  isCommand?: boolean
  onHealth?(problem: string | null): void
  /** Given the `WWW-Authenticate` of a refusal. */
  onChallenge?(challenge: string): void
}

/** One server, with the transport that reaches it. */
export class Upstream implements Route, ExchangeHost {
  /** Replaced when a setting changes that the transport does not depend on. */
  server: Server
  readonly transport: Transport
  /** How often it has said that its tools changed. */
  toolChanges = 0
  /** Whose account it is reached with: a person's id, or '' for the server's own. */
  readonly credential: string
  /** Whether a request may start a process. */
  readonly isCommand: boolean
  readonly requestIds: RequestIds = new RequestIds()
  readonly #onHealth: UpstreamOptions['onHealth']
  readonly #onChallenge: UpstreamOptions['onChallenge']
  /** A server that fails its calls is not healthy again because it lists its tools. */
  #failsCalls = false
  #scrubbing: { credentials: string[]; scrub: (bytes: Buffer) => Buffer } | undefined

  constructor(
    server: Server,
    transport: Transport,
    { credential = '', isCommand = false, onHealth, onChallenge }: UpstreamOptions = {},
  ) {
    this.credential = credential
    this.isCommand = isCommand
    this.server = server
    this.transport = transport
    this.#onHealth = onHealth
    this.#onChallenge = onChallenge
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

  noteOutcome({ failure, status, headers }: Outcome, request?: OutgoingRequest): void {
    const isCall = (): boolean => request?.message?.get('method')?.string() === 'tools/call'
    if (!failure) {
      this.#failsCalls &&= !isCall()
      if (!this.#failsCalls) this.#onHealth?.(null)
      return
    }
    if (headers['www-authenticate']) this.#onChallenge?.(headers['www-authenticate'])
    // One person's expired token says nothing of the server.
    if (this.credential !== '' && failure.code === 'upstream_auth') return
    const isServersFault = failure.code.startsWith('upstream_') && !(failure instanceof OversizedAnswer)
    if (!isServersFault || STEERING_STATUSES.includes(status)) return
    this.#failsCalls = failure.code !== 'upstream_unreachable' && (this.#failsCalls || isCall())
    this.#onHealth?.(withoutFlags(forOperator(failure)))
  }
}
