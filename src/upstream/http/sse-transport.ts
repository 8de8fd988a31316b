import { HOUR_MS } from '../../policy/periods.ts'
import { readJson } from '../../wire/json.ts'
import { isModern, SESSION_HEADER, VERSION_HEADER } from '../../wire/mcp.ts'
import { errorText } from '../../wire/rpc.ts'
import { INITIALIZED, ownInitialize } from '../client/handshake.ts'
import type { RelayedAnswer } from '../relayed-answer.ts'
import type { UpstreamRequest } from '../transport.ts'
import { type NoSession, SseSession, unheardAnswer } from './sse-session.ts'
import type { HttpTransport } from './transport.ts'

/** Each holds a connection, and clients often leave without a DELETE. */
const MAX_SESSIONS_PER_ROOT = 100
const IDLE_MS = 2 * HOUR_MS

const rootOf = ({ rootId, keyId }: UpstreamRequest): string => rootId ?? keyId

/** Presents a server on the old HTTP+SSE transport as one on Streamable HTTP. */
export class SseTransport {
  readonly #http: HttpTransport
  readonly #sessions = new Map<string, SseSession>()
  readonly #unfinished = new Set<Promise<void>>()

  constructor(http: HttpTransport) {
    this.#http = http
  }

  /** Opens a session for a request that has none, or says why the URL gave none. */
  async open(request: UpstreamRequest, answer: RelayedAnswer): Promise<SseSession | NoSession> {
    this.#makeRoom(rootOf(request))
    const session: SseSession = new SseSession(this.#http, request, () => this.#sessions.delete(session.id))
    this.#sessions.set(session.id, session)
    answer.attachment = { pause: () => undefined, abandoned: () => session.end() }
    return (await session.opened) ?? session
  }

  /** Answers a request that needs no new session, and says whether it was one. */
  serve(request: UpstreamRequest, answer: RelayedAnswer): boolean {
    const { method, headers, message, keyId } = request
    const id = message?.get('method') && message.get('id')
    const name = message?.get('method')?.string() === 'initialize' ? undefined : headers[SESSION_HEADER]
    const session = name === undefined ? undefined : this.#sessions.get(name)
    if (isModern(headers[VERSION_HEADER]) && id) {
      answer.finish(404, Buffer.from(errorText(id.text(), -32601, 'Method not found')))
    } else if (name === undefined) {
      if (id) return false
      answer.finish(message ? 202 : 405)
    } else if (session?.opener.keyId !== keyId) answer.finish(404)
    else if (method === 'DELETE') {
      session.end()
      answer.finish(200)
    } else if (request.listening) void session.serve(request, answer)
    else this.#track(session.serve(request, answer))
    return true
  }

  /** A request other than `initialize` comes from a caller without sessions, and gets one to itself. */
  serveFirst(session: SseSession, request: UpstreamRequest, answer: RelayedAnswer): void {
    if (request.message?.get('method')?.string() !== 'initialize') {
      return void this.#track(this.#serveAlone(session, request, answer).finally(() => session.end()))
    }
    answer.headers[SESSION_HEADER] = session.id
    this.#track(session.serve(request, answer))
  }

  async close(force: boolean): Promise<void> {
    if (!force) await Promise.all(this.#unfinished)
    for (const session of this.#sessions.values()) session.end()
  }

  async #serveAlone(session: SseSession, request: UpstreamRequest, answer: RelayedAnswer): Promise<void> {
    for (const message of [ownInitialize(request.keyId).message, readJson(Buffer.from(INITIALIZED))]) {
      const own = unheardAnswer((failure) => answer.fail(failure))
      if (answer.isOpen) await session.serve({ ...request, message, edits: [] }, own)
    }
    if (answer.isOpen) await session.serve(request, answer)
  }

  #track(serving: Promise<void>): void {
    this.#unfinished.add(serving)
    void serving.finally(() => this.#unfinished.delete(serving))
  }

  #makeRoom(root: string): void {
    const idle = [...this.#sessions.values()].filter(({ isBusy }) => !isBusy)
    const family = idle.filter(({ opener }) => rootOf(opener) === root)
    family.sort((a, b) => Number(b.isListenedTo) - Number(a.isListenedTo) || b.usedAt - a.usedAt)
    const deserted = idle.filter(({ isListenedTo, usedAt }) => !isListenedTo && Date.now() - usedAt > IDLE_MS)
    for (const session of [...deserted, ...family.slice(MAX_SESSIONS_PER_ROOT - 1)]) session.end()
  }
}
