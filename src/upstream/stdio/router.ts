import { randomInt } from 'node:crypto'
import type { JsonNode } from '../../wire/json.ts'
import { errorText, idKey, isId, resultText } from '../../wire/rpc.ts'
import { type Edit, replaceValue } from '../../wire/splice.ts'
import { ById } from './by-id.ts'
import type { Exchange } from './exchange.ts'
import { editedBytes, editedLine, lineOf, metaOf, noticeLine, numberOf, SUBSCRIPTION_ID } from './messages.ts'

/** A caller's request. The process knows it only by `id`. */
export interface Call {
  id: number
  method: string
  callerId: JsonNode
  callerToken: JsonNode | undefined
  /** Another call with the same id was abandoned, and a cancellation that follows may mean that one. */
  sharedItsId?: boolean
  listening: boolean
  exchange: Exchange
  /** Until it is sent. */
  line: Buffer | undefined
  /** Sees the response before the caller does. */
  onResponse?: (response: JsonNode) => void
}

const ABOUT_THE_SESSION = /\/list_changed$|^notifications\/resources\/updated$/

/** Knows who is waiting on one process, and passes what that process says by itself to the right one of them. */
export class Router {
  readonly calls: ById<Call> = new ById()
  /** The session's GET stream. */
  listener: Exchange | undefined
  readonly #isShared: boolean
  readonly #write: (line: Buffer) => void
  // A random start keeps the ids in a server's log output from matching ours.
  #lastId = randomInt(1e8, 1e9)
  /** The process's own open requests: its id as JSON text, by the id that the caller was given. */
  readonly #serverRequests = new Map<number, string>()

  /** A shared process serves callers who have no session, and so may be several clients. */
  constructor(isShared: boolean, write: (line: Buffer) => void) {
    this.#isShared = isShared
    this.#write = write
  }

  newId(): number {
    return ++this.#lastId
  }

  /** A request from the process. Its id is swapped too, so that a late reply never answers a later process. */
  onRequest(request: JsonNode, method: string, id: JsonNode): void {
    const stream = method === 'ping' || method === 'roots/list' ? undefined : (this.#likelyCause() ?? this.listener)
    if (stream) {
      const ownId = this.newId()
      this.#serverRequests.set(ownId, id.text())
      stream.event(editedBytes(request, [replaceValue(id, `${ownId}`)]))
    } else if (method === 'ping') this.#write(lineOf(resultText(id.text(), '{}')))
    else this.#write(lineOf(errorText(id.text(), -32601, 'This caller cannot be asked.')))
  }

  /** A caller's response to such a request. */
  reply(response: JsonNode): void {
    const id = response.get('id')
    const askedAs = this.#serverRequests.get(numberOf(id))
    if (!id || askedAs === undefined) return
    this.#serverRequests.delete(numberOf(id))
    this.#write(editedLine(response, [replaceValue(id, askedAs)]))
  }

  forgetServerRequests(): void {
    this.#serverRequests.clear()
  }

  /** A notification from the process. */
  onNotification(notice: JsonNode, method: string): void {
    const pass = (stream: Exchange | undefined, ...edits: Edit[]): void => stream?.event(editedBytes(notice, edits))
    const token = method === 'notifications/progress' ? notice.get('params')?.get('progressToken') : undefined
    const cancelled = method === 'notifications/cancelled' ? notice.get('params')?.get('requestId') : undefined
    const reference = token ?? metaOf(notice)?.get(SUBSCRIPTION_ID)
    if (reference) {
      const call = this.calls.get(numberOf(reference))
      const own = token ? call?.callerToken : call?.callerId
      if (own) pass(call?.exchange, replaceValue(reference, own.text()))
    } else if (cancelled) {
      const [ownId] = [...this.#serverRequests].find(([, askedAs]) => askedAs === cancelled.text()) ?? []
      if (ownId === undefined) return
      this.#serverRequests.delete(ownId)
      pass(this.#likelyCause() ?? this.listener, replaceValue(cancelled, `${ownId}`))
    } else if (ABOUT_THE_SESSION.test(method)) pass(this.listener ?? this.#likelyCause())
    else pass(this.#likelyCause() ?? this.listener)
  }

  /** The call that a caller's cancellation names, unless two fit. Hanging up tells those apart. */
  namedBy(requestId: JsonNode | undefined): Call | undefined {
    const named = isId(requestId) ? this.#withId(requestId) : []
    return named.length === 1 && !named[0]?.sharedItsId ? named[0] : undefined
  }

  cancel({ id, callerId, method, line }: Call, notice?: JsonNode): void {
    for (const other of this.#withId(callerId)) other.sharedItsId = true
    if (line || method === 'initialize') return
    const requestId = notice?.get('params')?.get('requestId')
    if (notice && requestId) this.#write(editedLine(notice, [replaceValue(requestId, `${id}`)]))
    else this.#write(noticeLine('notifications/cancelled', { requestId: id }))
  }

  #withId(id: JsonNode): Call[] {
    const key = idKey(id)
    return this.calls.values().filter(({ callerId }) => idKey(callerId) === key)
  }

  /** On stdio nothing says which call a request or a log line is about. Among several clients there is no guessing. */
  #likelyCause(): Exchange | undefined {
    const running = this.calls.values().filter(({ listening, line }) => !listening && !line)
    if (this.#isShared && running.length > 1) return undefined
    return (running.findLast(({ method }) => method === 'tools/call') ?? running.at(-1))?.exchange
  }
}
