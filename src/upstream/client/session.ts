import { type JsonNode, readJson } from '../../wire/json.ts'
import { isModern, SESSION_HEADER, TRACE_HEADERS, VERSION_HEADER } from '../../wire/mcp.ts'
import { errorText, type RpcResponse, readMessage, resultText } from '../../wire/rpc.ts'
import { wasRefusedForSession } from '../not-run.ts'
import {
  type Failed,
  type Listener,
  notSent,
  type Outcome,
  type OutgoingRequest,
  type PendingRequest,
  type Route,
} from '../route.ts'
import type { Upstream } from '../upstream.ts'
import { DeferredRequest } from './deferred-request.ts'
import { type ClientDescription, handshake, type Opened } from './handshake.ts'
import { ListeningStream } from './listening-stream.ts'
import { type ListKind, listAll } from './listing.ts'
import { ModernHeaders } from './modern-headers.ts'
import { errorCode, outgoingRequest, ownRequest, type Params } from './requests.ts'
import { isStanding, StandingRequests } from './standing-requests.ts'
import { translateRequest, withResultType } from './translate.ts'

const HEADER_MISMATCH = -32020

const isRejection = ({ status }: Outcome): boolean => status === 400 || status === 404

const answered = (status: number, text?: string): Outcome => ({
  delivered: true,
  status,
  headers: {},
  response: text === undefined ? undefined : (readMessage(Buffer.from(text)) as RpcResponse),
  failure: undefined,
})

/**
 * The gateway's one MCP client: a session with one server of either era. It opens on first use, and again when the
 * server has forgotten it. Callers speak `ping`, log levels and subscriptions in the form of the handshake era.
 */
export class ClientSession implements Route {
  readonly upstream: Upstream
  readonly #client: ClientDescription
  readonly #rootId: string
  readonly #standing = new StandingRequests()
  readonly #modernHeaders = new ModernHeaders()
  #opening: Promise<Opened | Failed> | undefined
  #opened: Opened | undefined
  #listener: Listener | undefined
  #stream: ListeningStream | undefined
  #lastId = 0

  constructor(upstream: Upstream, client: ClientDescription) {
    this.upstream = upstream
    this.#client = client
    this.#rootId = client.rootId ?? client.keyId
  }

  open(): Promise<Opened | Failed> {
    this.#opening ??= this.#open()
    return this.#opening
  }

  /** Sends a caller's request, under an id of the session's. */
  ask(outgoing: OutgoingRequest, listener?: Listener): PendingRequest {
    return new DeferredRequest(async (deferred) => {
      const outcome = await this.#run(outgoing, listener, deferred, true)
      if (outcome.response && isModern(outgoing.headers[VERSION_HEADER])) {
        outcome.response = await withResultType(outcome.response, this.#rootId)
      }
      return outcome
    })
  }

  /** Makes a request of the gateway's own. */
  request(method: string, params?: Params): Promise<Outcome> {
    return this.ask(ownRequest({ ...this.#client, headers: {} }, method, params), this.#listener).outcome
  }

  async list(kind: ListKind): Promise<JsonNode[] | Failed> {
    const items = await listAll(this.upstream.server, kind, (method, params) => this.request(method, params))
    if (kind === 'tools' && this.#opened?.isModern && Array.isArray(items)) this.#modernHeaders.learn(items)
    return items
  }

  /** Sends a notification, or a reply to a request of the server's. Only an open session has anyone to hear it. */
  async tell(message: JsonNode | string): Promise<Outcome> {
    const opened = this.#opened
    if (!opened || opened.isModern) return answered(202)
    const node = typeof message === 'string' ? readJson(Buffer.from(message)) : message
    return this.upstream.ask(outgoingRequest(opened, 'POST', node)).outcome
  }

  /** Hands on what the server says outside any call, whenever the session is open. */
  listen(listener: Listener): void {
    this.#listener = listener
    void this.#startStream()
  }

  async close(): Promise<void> {
    this.#listener = undefined
    const opened = await this.#opening
    if (!opened || 'failure' in opened) return
    this.#forget(opened)
    if (opened.headers[SESSION_HEADER]) await this.upstream.ask(outgoingRequest(opened, 'DELETE')).outcome
  }

  async #open(): Promise<Opened | Failed> {
    const opened = await handshake(this.upstream, this.#client)
    if ('failure' in opened) {
      this.#opening = undefined
      return opened
    }
    this.#opened = opened
    await this.#startStream()
    for (const [method, params] of opened.isModern ? [] : this.#standing.requests()) {
      await this.upstream.ask(ownRequest(opened, method, params), this.#listener).outcome
    }
    return opened
  }

  #forget(opened: Opened): void {
    if (this.#opened !== opened) return
    this.#stream?.stop()
    this.#opened = this.#opening = this.#stream = undefined
  }

  async #startStream(): Promise<void> {
    const [opened, listener] = [this.#opened, this.#listener]
    if (!opened || !listener) return
    const request = (): OutgoingRequest =>
      opened.isModern
        ? ownRequest(opened, 'subscriptions/listen', { notifications: this.#standing.filter() })
        : outgoingRequest(opened, 'GET')
    // A client that only waits for updates would never find out that the server has restarted.
    const onEnd = async (outcome: Outcome): Promise<void> => {
      const isWaitedOn = this.#standing.uris.size > 0 && this.#listener !== undefined
      if (isWaitedOn && isRejection(outcome) && (await this.#isForgotten(opened))) await this.open()
    }
    this.#stream?.stop()
    this.#stream = new ListeningStream(this.upstream, request, listener, (outcome) => void onEnd(outcome))
    await this.#stream.ready
  }

  async #run(
    outgoing: OutgoingRequest,
    listener: Listener | undefined,
    deferred: DeferredRequest,
    mayRepeat: boolean,
  ): Promise<Outcome> {
    const opened = await this.open()
    if ('failure' in opened) return notSent(opened.failure)
    const method = outgoing.message?.get('method')?.string() as string
    if (opened.isModern && (method === 'ping' || isStanding(method))) return this.#answerForServer(method, outgoing)
    if (opened.isModern && method === 'tools/call' && !this.#modernHeaders.knowsTools) await this.list('tools')

    const sent = await this.#within(opened, outgoing)
    const outcome = await deferred.send(() => this.upstream.ask(sent, listener))
    if (isStanding(method) && outcome.response?.member === 'result') {
      this.#standing.note(method, outgoing.message?.get('params'))
    }
    if (!isRejection(outcome)) return outcome

    const missedHeader = opened.isModern && errorCode(outcome) === HEADER_MISMATCH
    if (missedHeader) this.#modernHeaders.forget()
    const didNotRun = missedHeader || wasRefusedForSession(sent, outcome)
    if (didNotRun) deferred.unsend()
    const isForgotten = await this.#isForgotten(opened)
    // A server without sessions may have changed era.
    if (!opened.headers[SESSION_HEADER] && !missedHeader) this.#forget(opened)
    const isWorthRepeating = missedHeader || (didNotRun && isForgotten)
    return isWorthRepeating && mayRepeat ? this.#run(outgoing, listener, deferred, false) : outcome
  }

  /** The caller's request as this session sends it. */
  async #within(opened: Opened, outgoing: OutgoingRequest): Promise<OutgoingRequest> {
    const terms = { id: ++this.#lastId, meta: opened.meta, logLevel: this.#standing.logLevel }
    const message = this.#client.initialize
      ? (outgoing.message as JsonNode)
      : await translateRequest(outgoing, terms, this.#rootId)
    const headers = { ...opened.headers, ...(opened.isModern && this.#modernHeaders.for(message)) }
    for (const name of TRACE_HEADERS) if (name in outgoing.headers) headers[name] = outgoing.headers[name] as string
    const { keyId, rootId, scope } = opened
    const { listening } = outgoing
    return { keyId, rootId, scope, method: 'POST', headers, message, id: message.get('id'), edits: [], listening }
  }

  /** 2026-07-28 has none of these methods: the level goes with each request, and subscriptions with the stream. */
  async #answerForServer(method: string, { id, message }: OutgoingRequest): Promise<Outcome> {
    const idText = (id as JsonNode).text()
    if (method !== 'ping' && !this.#standing.note(method, message?.get('params'))) {
      return answered(200, errorText(idText, -32602, 'This session has too many subscriptions.'))
    }
    if (method.startsWith('resources/')) await this.#startStream()
    return answered(200, resultText(idText, '{}'))
  }

  /** A ping tells a lost session from a bad request. */
  async #isForgotten(opened: Opened): Promise<boolean> {
    if (!opened.headers[SESSION_HEADER]) return false
    const isForgotten = isRejection(await this.upstream.ask(ownRequest(opened, 'ping')).outcome)
    if (isForgotten) this.#forget(opened)
    return isForgotten
  }
}
