import { Refusal } from '../../policy/refusal.ts'
import type { Server } from '../../store/registry/entities.ts'
import type { JsonNode } from '../../wire/json.ts'
import { edgesOf } from '../../wire/lines.ts'
import { replaceValue } from '../../wire/splice.ts'
import { ownInitialize } from '../client/handshake.ts'
import { isStanding } from '../client/standing-requests.ts'
import { unusable } from '../failures.ts'
import type { RelayedAnswer } from '../relayed-answer.ts'
import type { Call } from './call.ts'
import type { Connection, ConnectionEvents, Ending } from './connection.ts'
import {
  editedBytes,
  editedLine,
  idAtEdges,
  metaOf,
  noticeLine,
  numberOf,
  readOutput,
  requestLine,
  SUBSCRIPTION_ID,
} from './messages.ts'
import type { Owner, PoolMember, ProcessPool, Slot } from './pool.ts'
import { copyOf, Replay } from './replay.ts'
import { Router } from './router.ts'

const PROBE_KEY_ID = 'probe'
const INITIALIZED = 'notifications/initialized'
/** The statuses that these errors have over HTTP from 2026-07-28 on. */
const ERROR_STATUSES: Record<number, number> = { '-32601': 404, '-32020': 400, '-32021': 400, '-32022': 400 }

/** What the sessions of one server share. */
export interface ServerContext {
  server: Server
  connect(events: ConnectionEvents, owner: Owner): Connection
  pool: ProcessPool
  idleMs: number
  /** Takes the place of `idleMs` once a client has closed its listening stream, which is how most of them leave. */
  departedMs: number
  /** The processes that are on their way out. */
  stopping: Set<Promise<void>>
}

/** `anonymous` and `stateless` serve a key's callers who have no session, in the older era and the newer. */
const CALLERS = { client: 'one client', anonymous: 'one key', stateless: 'one key', shared: 'all keys' } as const
export type SessionKind = keyof typeof CALLERS

type RequestOptions = Partial<Pick<Call, 'client' | 'onResponse'>>

/** One conversation with a server. It has a process while it is in use, and outlives it. */
export class Session implements PoolMember {
  readonly owner: Owner
  usedAt = performance.now()
  replay: Replay | undefined
  readonly #context: ServerContext
  readonly #kind: SessionKind
  readonly #router: Router
  #slot: Slot | undefined
  #process: Connection | undefined
  /** The id of the replayed `initialize`, while calls wait for its answer. */
  #replayId: number | undefined
  #isInitialized = false
  #working = 0
  #clientLeft = false
  #idleTimer: NodeJS.Timeout | undefined
  #onIdle: (() => void)[] = []

  constructor(context: ServerContext, owner: Owner, kind: SessionKind) {
    this.#context = context
    this.owner = owner
    this.#kind = kind
    this.#router = new Router(CALLERS[kind], (line) => this.#process?.write(line))
    // For callers who skip the opening, such as curl.
    if (kind === 'anonymous') this.replay = new Replay(ownInitialize(owner.keyId).message as JsonNode)
  }

  get isBusy(): boolean {
    return this.#working > 0
  }

  get isListenedTo(): boolean {
    return (
      this.#router.listener !== undefined || this.#router.calls.size > this.#working || this.#router.tasks.arePending
    )
  }

  request(message: JsonNode, method: string, answer: RelayedAnswer, { client, onResponse }: RequestOptions = {}): void {
    if (this.#process?.isBackedUp) {
      answer.fail(this.#failure('has too much input that it has not read; try again shortly'))
      return
    }
    const id = this.#router.newId()
    const call: Call = {
      id,
      method,
      callerId: message.get('id') as JsonNode,
      callerToken: metaOf(message)?.get('progressToken'),
      client,
      taskId: method.startsWith('tasks/') ? message.get('params')?.get('taskId')?.string() : undefined,
      listening: method === 'subscriptions/listen',
      answer,
      line: requestLine(message, id),
      onResponse:
        !client && isStanding(method)
          ? (response) => response.get('result') && this.replay?.standing.note(method, message.get('params'))
          : onResponse,
    }
    this.#router.calls.add(id, call)
    if (!call.listening) this.#working++
    this.#clientLeft = false
    answer.attachment = { pause: () => this.#process?.pause(), abandoned: () => this.#cancel(call) }
    this.#slot ??= this.#context.pool.request(this)
    if (this.#process?.hasStarted && this.#replayId === undefined) this.#send(call)
  }

  /** A notification or a response. Neither is a reason to start a process. */
  tell(message: JsonNode, method: string | undefined): void {
    if (method === undefined) this.#router.reply(message)
    else if (method === 'notifications/cancelled') {
      const call = this.#router.namedBy(message.get('params')?.get('requestId'))
      if (call) this.#cancel(call, message)
    } else if (this.#replayId === undefined && !(method === INITIALIZED && this.#isInitialized)) {
      this.#isInitialized ||= method === INITIALIZED
      if (!this.#process?.isBackedUp) this.#process?.write(editedLine(message, []))
    }
  }

  listen(answer: RelayedAnswer): void {
    this.#router.listener?.finish(200)
    this.#router.listener = answer
    this.#clientLeft = false
    answer.attachment = {
      pause: () => this.#process?.pause(),
      abandoned: () => {
        this.#router.listener = undefined
        this.#clientLeft = true
        this.#noteIdle()
      },
    }
    answer.startStream()
    this.#router.offer(answer)
  }

  async drained(): Promise<void> {
    if (this.isBusy) await new Promise<void>((resolve) => this.#onIdle.push(resolve))
  }

  end(): void {
    this.#router.listener?.finish(200)
    this.#router.listener = undefined
    this.evict()
  }

  start(): void {
    this.#isInitialized = false
    const events: ConnectionEvents = {
      line: (line) => this.#onLine(line),
      failed: (id, failure) => this.#reject(id, failure),
      ended: (ending) => this.#ended(ending),
    }
    this.#process = this.#context.connect(events, this.owner)
    if (!this.#process.hasStarted) return
    if (this.replay) {
      this.#replayId = this.#router.newId()
      this.#process.write(requestLine(this.replay.initialize, this.#replayId))
    } else this.#sendWaiting()
  }

  evict(): void {
    this.#stop(this.#failure('was stopped'))
  }

  refuse(): void {
    this.#stop(this.#failure('cannot start while so many server processes are busy; try again shortly'))
  }

  #send(call: Call): void {
    this.#process?.write(call.line as Buffer)
    call.line = undefined
    call.answer.delivered()
    this.#router.offer(call.answer, call)
  }

  #sendWaiting(): void {
    for (const call of this.#router.calls.values()) if (call.line) this.#send(call)
  }

  #onLine(line: Buffer): void {
    const message = readOutput(line)
    const id = message?.get('id')
    const method = message?.get('method')?.string()
    if (!message) this.#reject(idAtEdges(edgesOf(line)), unusable(this.#context.server, 'it is not readable JSON-RPC'))
    else if (method === undefined) this.#onResponse(message, id)
    else if (id) this.#router.onRequest(message, method, id)
    else this.#router.onNotification(message, method)
  }

  #onResponse(response: JsonNode, id: JsonNode | undefined): void {
    const ownId = numberOf(id)
    if (ownId === this.#replayId) this.#finishReplay(response)
    const call = this.#router.calls.get(ownId)
    if (!call || !id) return
    const subscription = call.listening ? response.get('result')?.get('_meta')?.get(SUBSCRIPTION_ID) : undefined
    const edits = (subscription ? [id, subscription] : [id]).map((node) => replaceValue(node, call.callerId.text()))
    const code = this.#kind === 'stateless' ? response.get('error')?.get('code') : undefined
    this.#router.tasks.noteResponse(call, response.get('result'))
    this.#forget(call)
    call.onResponse?.(response)
    call.answer.finish((code && ERROR_STATUSES[numberOf(code)]) ?? 200, editedBytes(response, edits))
  }

  #finishReplay(response: JsonNode): void {
    if (this.replay && this.#kind === 'shared') this.replay.response = copyOf(response)
    this.#replayId = undefined
    this.#isInitialized = true
    this.#process?.write(noticeLine(INITIALIZED))
    for (const request of this.replay?.requests() ?? [])
      this.#process?.write(requestLine(request, this.#router.newId()))
    this.#sendWaiting()
  }

  #reject(id: number, failure: Refusal): void {
    const call = this.#router.calls.get(id)
    if (!call) return
    this.#forget(call)
    call.answer.startStream()
    call.answer.fail(failure)
  }

  #cancel(call: Call, notice?: JsonNode): void {
    this.#router.cancel(call, notice)
    this.#forget(call)
    call.answer.fail(new Refusal('cancelled', 'The caller cancelled the request.'))
    // A process that never answers its opening would otherwise stay for as long as calls keep coming.
    if (this.#replayId !== undefined && this.#router.calls.size === 0) this.evict()
  }

  #forget(call: Call): void {
    if (!this.#router.calls.delete(call.id)) return
    if (!call.listening) this.#working--
    if (!this.isBusy) this.#noteIdle()
  }

  #noteIdle(): void {
    if (this.isBusy) return
    const { pool, idleMs, departedMs } = this.#context
    this.usedAt = performance.now()
    for (const resolve of this.#onIdle.splice(0)) resolve()
    clearTimeout(this.#idleTimer)
    if (!this.#slot) return
    const stopIfIdle = (): void => {
      if (this.#router.tasks.arePending) this.#idleTimer?.refresh()
      else if (!this.isBusy && !this.isListenedTo) this.evict()
    }
    this.#idleTimer = setTimeout(stopIfIdle, this.#clientLeft ? departedMs : idleMs).unref()
    pool.review()
  }

  #ended({ cause, detail }: Ending): void {
    if (this.owner.keyId === PROBE_KEY_ID || detail === undefined) this.#stop(this.#failure(cause, detail))
    else
      this.#stop(
        this.#failure(`${cause}. The operator can see why with: sablegw servers logs ${this.#context.server.name}`),
      )
  }

  #failure(cause: string, detail = ''): Refusal {
    const message = `The command of the server "${this.#context.server.name}" ${cause}`
    // A full stop would be copied along with a command.
    return new Refusal(
      'upstream_unreachable',
      cause.includes(': sablegw ') ? message : `${message}. ${detail}`.trimEnd(),
    )
  }

  /** Gives up the process, and fails whatever was waiting on it. The next request starts another. */
  #stop(failure: Refusal): void {
    const { pool, stopping } = this.#context
    const slot = this.#slot
    if (!slot) return
    slot.isLeaving = true
    const gone: Promise<void> = Promise.resolve(this.#process?.stop()).then(() => {
      stopping.delete(gone)
      pool.release(slot)
    })
    stopping.add(gone)
    this.#slot = this.#process = this.#replayId = undefined
    this.#router.forgetProcess()
    clearTimeout(this.#idleTimer)
    for (const call of this.#router.calls.values()) {
      this.#forget(call)
      call.answer.fail(failure)
    }
  }
}
