import { randomUUID } from 'node:crypto'
import { Refusal } from '../../policy/refusal.ts'
import type { Home } from '../../store/home.ts'
import type { Server, StdioTarget } from '../../store/registry/entities.ts'
import { type JsonNode, readJson } from '../../wire/json.ts'
import { SESSION_HEADER, VERSION_META } from '../../wire/mcp.ts'
import { applyEdits } from '../../wire/splice.ts'
import { credentialsOf } from '../credentials/of-target.ts'
import { RelayedAnswer } from '../relayed-answer.ts'
import type { Sending, Transport, UpstreamRequest, UpstreamSink } from '../transport.ts'
import { denyDiscovery, discover } from './discover.ts'
import { errorBytes, metaOf, numberOf } from './messages.ts'
import { evictionOrder, type Owner, ProcessPool } from './pool.ts'
import { MAX_HANDSHAKE_BYTES, Replay } from './replay.ts'
import { ServerLog } from './server-log.ts'
import { ServerProcess } from './server-process.ts'
import { type ServerContext, Session, type SessionKind } from './session.ts'
import { SharedConnection, SharedServer } from './shared/connection.ts'

/** Clients often leave without a DELETE. Past this, the one unused for longest is forgotten, and starts again. */
const MAX_SESSIONS_PER_ROOT = 1000

export interface StdioOptions {
  /** Whose credential its processes get, on a server that has one for each person. */
  personId?: string
  /** What the processes may not see. */
  home: Home
  log: ServerLog
  pool: ProcessPool
  idleMs: number
  departedMs: number
  discoverMs: number
}

const DEFAULTS = { pool: new ProcessPool(), idleMs: 600_000, departedMs: 30_000, discoverMs: 10_000 }

/** The sessions of a shared server each hold a socket, which costs far less than a process. */
const SHARED_LIMITS = { perKeyAndServer: 64, perRootKey: 256, total: 1024 }

/** Presents a command as a Streamable HTTP server of either era. */
export class StdioTransport implements Transport {
  readonly #context: ServerContext & StdioOptions
  readonly #credentials: string[]
  /** By key and session id, or by key and kind. */
  readonly #sessions = new Map<string, Session>()
  readonly #shared: SharedServer | undefined
  #lacksDiscovery = false
  #isClosed = false

  constructor(server: Server, target: StdioTarget, given: Partial<StdioOptions> & Pick<StdioOptions, 'home'>) {
    const options = { ...DEFAULTS, log: new ServerLog(), ...given, server, target }
    const shared = target.shared ? new SharedServer(options) : undefined
    this.#shared = shared
    this.#context = {
      ...options,
      pool: shared ? new ProcessPool(SHARED_LIMITS) : options.pool,
      stopping: new Set(),
      connect: (events, { keyId }) =>
        shared ? new SharedConnection(shared, keyId, events) : new ServerProcess(options, events),
    }
    this.#credentials = credentialsOf(target)
  }

  send(request: UpstreamRequest, sink: UpstreamSink): Sending {
    const answer = new RelayedAnswer(sink)
    void Promise.resolve().then(() => answer.isOpen && this.#serve(request, answer))
    return answer
  }

  credentials(): string[] {
    return this.#credentials
  }

  async close(force: boolean): Promise<void> {
    // What was sent in this turn has yet to be served.
    await Promise.resolve()
    this.#isClosed = true
    const end = async (session: Session): Promise<void> => {
      if (!force) await session.drained()
      session.end()
    }
    await Promise.all([...this.#sessions.values()].map(end))
    await Promise.all(this.#context.stopping)
    await this.#shared?.close(force)
  }

  #serve(
    { method: verb, headers, message: sent, edits, keyId, rootId = keyId, scope }: UpstreamRequest,
    answer: RelayedAnswer,
  ): void {
    const owner = { serverId: this.#context.server.id, keyId, rootId }
    const message = sent && edits.length > 0 ? readJson(applyEdits(sent.source, edits)) : sent
    const method = message?.get('method')?.string()
    const isRequest = method !== undefined && message?.get('id') !== undefined
    if (this.#isClosed && (isRequest || !message)) {
      answer.fail(new Refusal('upstream_unreachable', `The server "${this.#context.server.name}" is stopping.`))
      return
    }
    if (message && isRequest && method === 'initialize') {
      this.#initialize(owner, message, answer)
      return
    }

    const isStateless = message && metaOf(message)?.get(VERSION_META) !== undefined
    const sessionId = isStateless ? undefined : headers[SESSION_HEADER]
    const name = `${keyId} id ${sessionId}`
    const session =
      sessionId === undefined
        ? this.#sessionless(owner, scope, isStateless ? 'stateless' : 'anonymous')
        : this.#sessions.get(name)

    if (sessionId === undefined && verb !== 'POST') answer.finish(405)
    else if (!session) {
      answer.finish(404, errorBytes(message?.get('id')?.text() ?? 'null', -32001, 'Session not found'))
    } else if (verb === 'DELETE') {
      this.#end(name)
      answer.finish(200)
    } else if (!message) session.listen(answer)
    else if (!isRequest) {
      session.tell(message, method)
      answer.delivered()
      answer.finish(202)
    } else if (isStateless && method === 'server/discover') this.#discover(session, message, answer)
    else session.request(message, method, answer)
  }

  #initialize(owner: Owner, request: JsonNode, answer: RelayedAnswer): void {
    if (request.end - request.start > MAX_HANDSHAKE_BYTES) {
      const limit = `A stdio server takes an initialize request of at most ${MAX_HANDSHAKE_BYTES} bytes.`
      answer.finish(400, errorBytes((request.get('id') as JsonNode).text(), -32600, limit))
      return
    }
    const sessionId = randomUUID()
    const name = `${owner.keyId} id ${sessionId}`
    const session = this.#open(name, owner, 'client')
    answer.headers[SESSION_HEADER] = sessionId
    const onResponse = (response: JsonNode): void => {
      if (response.get('result')) session.replay = new Replay(request)
      else delete answer.headers[SESSION_HEADER]
    }
    session.request(request, 'initialize', answer, { onResponse })
    void session.drained().then(() => session.replay || this.#end(name))
  }

  #discover(session: Session, request: JsonNode, answer: RelayedAnswer): void {
    const onResponse = (response: JsonNode): void => {
      const error = response.get('error')
      this.#lacksDiscovery = numberOf(error?.get('code')) === -32601
      // The client will come back with `initialize`, which gets a process of its own.
      if (error && !session.isBusy && !session.isListenedTo) session.evict()
    }
    if (this.#lacksDiscovery) denyDiscovery(request, answer)
    else discover({ session, request, answer, patienceMs: this.#context.discoverMs, onResponse })
  }

  #sessionless(owner: Owner, scope: string | undefined, kind: SessionKind): Session {
    const name = `${owner.keyId} ${kind} ${scope ?? ''}`
    return this.#sessions.get(name) ?? this.#open(name, owner, kind)
  }

  #open(name: string, owner: Owner, kind: SessionKind): Session {
    const family = [...this.#sessions].filter(([, each]) => each.owner.rootId === owner.rootId && !each.isBusy)
    if (family.length >= MAX_SESSIONS_PER_ROOT)
      this.#end(family.sort(([, a], [, b]) => evictionOrder(a, b))[0]?.[0] ?? '')
    const session = new Session(this.#context, owner, kind)
    this.#sessions.set(name, session)
    return session
  }

  #end(name: string): void {
    this.#sessions.get(name)?.end()
    this.#sessions.delete(name)
  }
}
