import { randomInt } from 'node:crypto'
import type { JsonNode } from '../../wire/json.ts'
import { META_PREFIX } from '../../wire/mcp.ts'
import { errorText, idKey, isId, resultText } from '../../wire/rpc.ts'
import { type Edit, replaceValue } from '../../wire/splice.ts'
import type { RelayedAnswer } from '../relayed-answer.ts'
import { ById } from './by-id.ts'
import type { Call } from './call.ts'
import { editedBytes, editedLine, lineOf, metaOf, noticeLine, numberOf, SUBSCRIPTION_ID } from './messages.ts'
import { type Task, Tasks } from './tasks.ts'

/** Whom a process serves. */
export type Callers = 'one client' | 'one key' | 'all keys'

const ABOUT_THE_SESSION = /\/list_changed$|^notifications\/resources\/updated$/
/** The requests during which a server has reason to ask its client something. */
const DOES_WORK = /^(tools\/call|prompts\/get|resources\/read|tasks\/result)$/
/** A server may speak as soon as it is initialized, a moment before its client opens the listening stream. */
const STREAM_WAIT_MS = 2000
const MAX_WAITING = 32
const MAX_SERVER_REQUESTS = 1000
/** A server may go on with a cancelled call, so its key counts as calling for this long. */
const CANCELLED_RUNS_MS = 30_000

/** A message of the server's for which there was no stream. */
interface Waiting {
  bytes: Buffer
  /** Set for a request. */
  ownId: number | undefined
}

/** Knows who is waiting on one process, and passes what that process says by itself to the right one of them. */
export class Router {
  readonly calls: ById<Call> = new ById()
  readonly tasks: Tasks = new Tasks()
  /** The session's GET stream. */
  listener: RelayedAnswer | undefined
  readonly #callers: Callers
  readonly #write: (line: Buffer) => void
  // A random start keeps the ids in a server's log output from matching ours.
  #lastId = randomInt(1e8, 1e9)
  /** The process's own open requests: its id as JSON text, by the id that the caller was given. */
  readonly #serverRequests = new Map<number, string>()
  readonly #waiting = new Set<Waiting>()
  /** By key. */
  readonly #cancelledAt = new Map<string, number>()

  constructor(callers: Callers, write: (line: Buffer) => void) {
    this.#callers = callers
    this.#write = write
  }

  newId(): number {
    return ++this.#lastId
  }

  /** Its id is swapped too, so that a late reply never answers a later process. */
  onRequest(request: JsonNode, method: string, id: JsonNode): void {
    if (method === 'ping') return void this.#write(lineOf(resultText(id.text(), '{}')))
    const ownId = this.newId()
    this.#serverRequests.set(ownId, id.text())
    if (this.#serverRequests.size > MAX_SERVER_REQUESTS) this.#decline(this.#serverRequests.keys().next().value)
    if (method === 'roots/list') this.#decline(ownId)
    else this.#pass(this.#streamFor(request), editedBytes(request, [replaceValue(id, `${ownId}`)]), ownId)
  }

  /** A caller's response to such a request. */
  reply(response: JsonNode): void {
    const id = response.get('id')
    const askedAs = this.#serverRequests.get(numberOf(id))
    if (!id || askedAs === undefined) return
    this.#serverRequests.delete(numberOf(id))
    this.#write(editedLine(response, [replaceValue(id, askedAs)]))
  }

  onNotification(notice: JsonNode, method: string): void {
    const params = notice.get('params')
    const edited = (...edits: Edit[]): Buffer => editedBytes(notice, edits)
    const token = method === 'notifications/progress' ? params?.get('progressToken') : undefined
    const cancelled = method === 'notifications/cancelled' ? params?.get('requestId') : undefined
    const subscription = metaOf(notice)?.get(SUBSCRIPTION_ID)
    if (token) {
      const call = this.calls.get(numberOf(token))
      const task = call ? undefined : this.tasks.madeBy(numberOf(token))
      const own = call?.callerToken?.text() ?? task?.callerToken
      if (own) (task ? this.#streamOfTask(task) : call?.answer)?.event(edited(replaceValue(token, own)))
    } else if (subscription) {
      const call = this.calls.get(numberOf(subscription))
      call?.answer.event(edited(replaceValue(subscription, call.callerId.text())))
    } else if (cancelled) {
      const [ownId] = [...this.#serverRequests].find(([, askedAs]) => askedAs === cancelled.text()) ?? []
      if (ownId === undefined) return
      this.#serverRequests.delete(ownId)
      this.#pass(this.#streamFor(notice), edited(replaceValue(cancelled, `${ownId}`)))
    } else this.#pass((ABOUT_THE_SESSION.test(method) ? this.listener : undefined) ?? this.#streamFor(notice), edited())
  }

  /** A new listening stream takes all that waits. A call takes the requests, since it may be stuck behind them. */
  offer(stream: RelayedAnswer, call?: Call): void {
    if (this.#waiting.size === 0 || (call && !DOES_WORK.test(call.method))) return
    for (const waiting of this.#waiting) {
      if (call && waiting.ownId === undefined) continue
      this.#waiting.delete(waiting)
      stream.event(waiting.bytes)
    }
  }

  forgetProcess(): void {
    for (const each of [this.#serverRequests, this.#waiting, this.#cancelledAt, this.tasks]) each.clear()
  }

  /** The call that a caller's cancellation names, unless two fit. Hanging up tells those apart. */
  namedBy(requestId: JsonNode | undefined): Call | undefined {
    const named = isId(requestId) ? this.#withId(requestId) : []
    return named.length === 1 && !named[0]?.sharedItsId ? named[0] : undefined
  }

  cancel({ id, callerId, method, line, client }: Call, notice?: JsonNode): void {
    for (const other of this.#withId(callerId)) other.sharedItsId = true
    if (line || method === 'initialize') return
    if (client && DOES_WORK.test(method)) this.#cancelledAt.set(client.keyId, performance.now())
    const requestId = notice?.get('params')?.get('requestId')
    if (notice && requestId) this.#write(editedLine(notice, [replaceValue(requestId, `${id}`)]))
    else this.#write(noticeLine('notifications/cancelled', { requestId: id }))
  }

  #withId(id: JsonNode): Call[] {
    const key = idKey(id)
    return this.calls.values().filter(({ callerId }) => idKey(callerId) === key)
  }

  #pass(stream: RelayedAnswer | undefined, bytes: Buffer, ownId?: number): void {
    if (stream) return void stream.event(bytes)
    if (this.#callers !== 'one client' || this.#waiting.size >= MAX_WAITING) return void this.#decline(ownId)
    const waiting = { bytes, ownId }
    this.#waiting.add(waiting)
    setTimeout(() => this.#waiting.delete(waiting) && this.#decline(ownId), STREAM_WAIT_MS).unref()
  }

  #decline(ownId: number | undefined): void {
    const askedAs = this.#serverRequests.get(ownId as number)
    if (askedAs === undefined) return
    this.#serverRequests.delete(ownId as number)
    this.#write(lineOf(errorText(askedAs, -32601, 'This caller cannot be asked.')))
  }

  /** On stdio only a task's messages say what they are about. Among several callers there is no guessing. */
  #streamFor(message: JsonNode): RelayedAnswer | undefined {
    const taskId = (metaOf(message)?.get(`${META_PREFIX}related-task`) ?? message.get('params'))
      ?.get('taskId')
      ?.string()
    const task = this.tasks.get(taskId)
    if (task) return this.#streamOfTask(task)
    const running = this.calls.values().filter(({ listening, line }) => !listening && !line)
    const working = running.findLast(({ method }) => DOES_WORK.test(method))
    if (this.#callers === 'one client') return working?.answer ?? this.listener ?? running.at(-1)?.answer
    const isClear =
      this.#callers === 'one key' ? running.length === 1 : taskId === undefined && this.#isOneKeyCalling(running)
    return isClear ? (this.#callers === 'one key' ? running[0] : working)?.answer : undefined
  }

  #streamOfTask({ id, client }: Task): RelayedAnswer | undefined {
    const waiting = this.calls.values().find(({ method, taskId }) => method === 'tasks/result' && taskId === id)
    return waiting?.answer ?? client?.stream ?? this.listener
  }

  #isOneKeyCalling(running: Call[]): boolean {
    for (const [keyId, at] of this.#cancelledAt) {
      if (performance.now() - at > CANCELLED_RUNS_MS) this.#cancelledAt.delete(keyId)
    }
    return new Set([...running.map(({ client }) => client?.keyId), ...this.#cancelledAt.keys()]).size === 1
  }
}
