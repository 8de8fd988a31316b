import { Refusal } from '../policy/refusal.ts'
import {
  type Listener,
  notSent,
  type Outcome,
  type OutgoingRequest,
  type PendingRequest,
  type Route,
} from '../upstream/route.ts'
import type { HeaderMap } from '../upstream/transport.ts'
import { SESSION_HEADER, TRACE_HEADERS, VERSION_HEADER } from '../wire/mcp.ts'
import { memberReader } from '../wire/members.ts'
import { idKey, isId, type RpcRequest } from '../wire/rpc.ts'
import type { Grant } from './access.ts'
import type { Caller, CallerEvents } from './caller.ts'
import type { Gateway } from './gateway.ts'
import { methodKind } from './methods.ts'
import type { McpRequest } from './request.ts'

export const CANCELLED: Refusal = new Refusal('cancelled', 'The caller cancelled this request.')

const CROSSING_BACK = [SESSION_HEADER, VERSION_HEADER, ...TRACE_HEADERS]
/** A server could otherwise make us remember any number of questions that were never answered. */
const MAX_OPEN_QUESTIONS = 1000

const readUpdate = memberReader('uri')

/** One request on its way through the gateway, from its grant to its answer. */
export class Visit implements Listener, CallerEvents {
  readonly gateway: Gateway
  readonly request: McpRequest
  readonly caller: Caller
  /** Replaced whenever the rules change. */
  grant: Grant
  /** Set on the one URL, where the gateway holds the session with the server. */
  readonly via: ((grant: Grant) => Route) | undefined
  /** The caller's session, within which request ids are its own. */
  readonly session: string | undefined
  readonly isMetered: boolean
  /** Its index among the requests in flight. */
  place = 0
  /** Why it was cut short, if it was. */
  interruption: Refusal | undefined
  /** The server's requests that the caller has yet to answer. */
  openQuestions: Set<string> | undefined
  /** Resolves once a session that this request opened is on disk. */
  sessionSaved: Promise<unknown> | undefined
  #exchange: PendingRequest | undefined
  #waiting: AbortController | undefined

  constructor(gateway: Gateway, request: McpRequest, caller: Caller, grant: Grant, via?: Visit['via']) {
    const kind = request.method && methodKind(request.method)
    this.gateway = gateway
    this.request = request
    this.caller = caller
    this.grant = grant
    this.via = via
    this.session = request.outgoing.headers[SESSION_HEADER]
    this.isMetered = kind === 'call' || kind === 'read'
    caller.events = this
  }

  get runId(): string | null {
    return this.grant.agent.runId ?? this.request.runId
  }

  get isForwarded(): boolean {
    return this.#exchange !== undefined
  }

  get route(): Route {
    return this.via?.(this.grant) ?? this.grant.upstream
  }

  /** Sends the caller's request, or another in its place, and relays what the server says meanwhile. */
  forward(outgoing: OutgoingRequest = this.request.outgoing): Promise<Outcome> {
    if (this.interruption) return Promise.resolve(notSent(this.interruption))
    this.#exchange = this.route.ask(outgoing, this)
    return this.#exchange.outcome
  }

  /** Waits for something other than the server. An interruption or a hang-up aborts the signal. */
  async wait<T>(waiting: (signal: AbortSignal) => Promise<T>): Promise<T> {
    this.#waiting = new AbortController()
    if (this.interruption || this.caller.isGone) this.#waiting.abort(this.interruption ?? CANCELLED)
    try {
      return await waiting(this.#waiting.signal)
    } finally {
      this.#waiting = undefined
    }
  }

  interrupt(reason: Refusal, serverKnows = false): void {
    this.interruption ??= reason
    this.#waiting?.abort(reason)
    this.#exchange?.abort(reason, serverKnows)
  }

  renew(): void {
    this.#exchange?.renew()
  }

  onHangUp(): void {
    // Before 2026-07-28 a dropped connection does not cancel a call, which goes on to its receipt.
    if (this.request.isModern || !this.isMetered || this.#waiting) this.interrupt(CANCELLED)
    else this.#exchange?.resume()
  }

  onCongestion(isCongested: boolean): void {
    if (isCongested) this.#exchange?.pause()
    else this.#exchange?.resume()
  }

  onHead(headers: HeaderMap): void {
    if (this.via) return
    for (const name of CROSSING_BACK) {
      const value = headers[name]
      if (value !== undefined && !this.grant.upstream.holdsCredential(value)) this.caller.headers[name] = value
    }
    const opened = headers[SESSION_HEADER]
    if (opened && opened !== this.session && !this.request.isModern)
      this.sessionSaved = this.gateway.sessions.open(this.grant, opened)
    if (this.request.outgoing.method === 'GET') this.caller.startStream()
  }

  onEvent(event: RpcRequest): boolean {
    const { caller } = this
    if (caller.isGone || !(caller.acceptsStream || this.request.outgoing.listening) || !this.#mayHear(event))
      return false
    if (event.id) {
      this.openQuestions ??= new Set()
      if (this.openQuestions.size === MAX_OPEN_QUESTIONS) return false
      this.openQuestions.add(idKey(event.id))
    } else if (event.method === 'notifications/cancelled') {
      const withdrawn = event.params?.get('requestId')
      if (isId(withdrawn)) this.openQuestions?.delete(idKey(withdrawn))
    }
    caller.relay(event.node.source as Buffer)
    return true
  }

  isWaitingOnCaller(): boolean {
    return this.gateway.visits.beside(this).some(({ openQuestions }) => openQuestions?.size)
  }

  #mayHear({ id, method, params }: RpcRequest): boolean {
    if (method === 'notifications/progress') return id === undefined
    if (this.via || /^(notifications\/)?tasks\b/i.test(method)) return false
    return (
      method !== 'notifications/resources/updated' ||
      this.grant.permissions.listsResource(readUpdate(params).uri?.string() ?? '')
    )
  }
}
