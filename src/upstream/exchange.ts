import { HOUR_MS } from '../policy/periods.ts'
import type { Refusal } from '../policy/refusal.ts'
import { LARGE_BYTES, readLarge } from '../receipts/large/read-large.ts'
import type { Server } from '../store/registry/entities.ts'
import { withoutByteOrderMark } from '../wire/byte-order-mark.ts'
import { JsonNode, readJson } from '../wire/json.ts'
import { SESSION_HEADER } from '../wire/mcp.ts'
import {
  asMessage,
  errorText,
  isId,
  isSameId,
  isUnreadable,
  type RpcRequest,
  type RpcResponse,
  resultText,
} from '../wire/rpc.ts'
import { httpFailure, timedOut, unusable } from './failures.ts'
import { SESSION_LOST, wasRefusedForSession } from './not-run.ts'
import { idName, type RequestIds, underOwnId } from './request-ids.ts'
import type { Listener, Outcome, OutgoingRequest, PendingRequest } from './route.ts'
import { type HeaderMap, isSuccess, type Sender, type Sending, type Transport, type UpstreamSink } from './transport.ts'

/** How long a stream may stay open after its response. Hanging up at once would waste the connection. */
const LINGER_MS = 1000
/** Each reply of the gateway's to a request of the server's takes a connection. */
export const MAX_REPLIES_IN_FLIGHT = 100

/** What an exchange needs of the server that it is with. */
export interface ExchangeHost {
  readonly server: Server
  readonly transport: Transport
  readonly requestIds: RequestIds
  toolChanges: number
  scrub(bytes: Buffer): Buffer
  tell(from: Sender & { headers: HeaderMap }, text: string): Promise<Outcome>
  noteOutcome(outcome: Outcome, request: OutgoingRequest): void
}

/** One request to a server: reads what comes back strictly, finds the response, and keeps the time. */
export class Exchange implements PendingRequest, UpstreamSink {
  readonly outcome: Promise<Outcome>
  readonly #upstream: ExchangeHost
  readonly #outgoing: OutgoingRequest
  readonly #claimedId: string | undefined
  /** Sent under an id of the gateway's, as the caller's was in use. */
  readonly #isRenamed: boolean
  readonly #listener: Listener
  readonly #sending: Sending
  readonly #startedAt = performance.now()
  readonly #result: Outcome = { delivered: false, status: 0, headers: {}, response: undefined, failure: undefined }
  #resolve: ((outcome: Outcome) => void) | undefined
  #timer: NodeJS.Timeout
  #silentSince = this.#startedAt
  #pausedAt: number | undefined
  #repliesInFlight = 0
  #arrivesInParts = false
  #ended = false
  /** What the server said after a large message that is still being read. */
  #postponed: (() => void)[] | undefined

  constructor(upstream: ExchangeHost, outgoing: OutgoingRequest, listener: Listener) {
    this.#upstream = upstream
    const name = idName(outgoing)
    this.#isRenamed = name !== undefined && !upstream.requestIds.claim(name)
    this.#claimedId = this.#isRenamed ? undefined : name
    this.#outgoing = this.#isRenamed ? underOwnId(outgoing) : outgoing
    this.#listener = listener
    this.outcome = new Promise((resolve) => {
      this.#resolve = resolve
    })
    this.#timer = setTimeout(() => this.#onSilence(), upstream.server.timeout_ms)
    this.#sending = upstream.transport.send(this.#outgoing, this)
  }

  pause(): void {
    this.#pausedAt ??= performance.now()
    if (this.#resolve) this.#sending.pause()
  }

  /** Time in which the caller would not read was not the server's silence. */
  resume(): void {
    if (this.#pausedAt === undefined) return
    this.#silentSince += performance.now() - Math.max(this.#pausedAt, this.#silentSince)
    this.#pausedAt = undefined
    this.#sending.resume()
  }

  renew(): void {
    this.#silentSince = performance.now()
  }

  abort(reason: Refusal, serverKnows = false): void {
    if (!this.#resolve) return
    const { id, headers, listening } = this.#outgoing
    // Within a session, hanging up does not cancel.
    if ((!serverKnows || this.#isRenamed) && !listening && id && headers[SESSION_HEADER] && this.#result.delivered) {
      void this.#tell(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":${id.text()}}}`)
    }
    this.#sending.abort()
    this.#postponed = undefined
    this.fail(reason)
  }

  delivered(): void {
    this.#result.delivered = true
  }

  head(status: number, headers: HeaderMap): void {
    this.#result.status = status
    this.#result.headers = headers
    if (!isSuccess(status)) return
    if (this.#outgoing.listening) clearTimeout(this.#timer)
    this.#listener.onHead?.(headers)
  }

  received(chunk: Buffer): void {
    this.#arrivesInParts = true
    if (this.#resolve) this.#listener.onBytes?.(chunk.length)
  }

  message(bytes: Buffer): void {
    if (this.#resolve && !this.#arrivesInParts) this.#listener.onBytes?.(bytes.length)
    if (!this.#resolve) return
    const scrubbed = this.#upstream.scrub(withoutByteOrderMark(bytes))
    if (!isSuccess(this.#result.status)) this.#result.errorBody = scrubbed
    else if (scrubbed.length >= LARGE_BYTES && !this.#postponed) return void this.#takeLarge(scrubbed)
    if (this.#postponed) this.#postponed.push(() => this.#take(scrubbed))
    else this.#take(scrubbed)
  }

  end(resume?: () => void): void {
    if (this.#postponed) return void this.#postponed.push(() => this.end(resume))
    if (resume && this.#resolve && isSuccess(this.#result.status)) return void resume()
    this.#ended = true
    clearTimeout(this.#timer)
    if (this.#outgoing.id && isSuccess(this.#result.status) && this.#resolve) {
      this.#result.failure = unusable(this.#upstream.server, 'it ended without a response')
    }
    this.#finish(undefined)
  }

  fail(failure: Refusal): void {
    if (this.#postponed) return void this.#postponed.push(() => this.fail(failure))
    if (this.#resolve) this.#result.failure = failure
    this.#ended = true
    clearTimeout(this.#timer)
    this.#finish(undefined)
  }

  #take(read: Uint8Array | JsonNode): void {
    if (!this.#resolve) return
    try {
      const node = read instanceof JsonNode ? read : readJson(read)
      // A server of 2025-03-26 may send a batch.
      if (node.type === 'array') {
        for (const item of node.items()) if (item.type === 'object') this.#take(item.bytes())
        return
      }
      const message = asMessage(node)
      if (message.method !== undefined) this.#onEvent(message)
      else if (this.#answers(message)) this.#finish(message)
    } catch (error) {
      if (!isUnreadable(error)) throw error
      this.#skip(error.message)
    }
  }

  async #takeLarge(bytes: Buffer): Promise<void> {
    const postponed: (() => void)[] = []
    this.#postponed = postponed
    const read = await readLarge(bytes, this.#outgoing.rootId ?? this.#outgoing.keyId).catch((error: Error) => error)
    this.#postponed = undefined
    if (read instanceof JsonNode) this.#take(read)
    else this.#skip(isUnreadable(read) ? read.message : 'the gateway failed to read it')
    for (const step of postponed) step()
  }

  /** Nothing unread is passed on. Where no response is due, the stream can go on without it. */
  #skip(cause: string): void {
    const { id, listening } = this.#outgoing
    if (id && !listening && isSuccess(this.#result.status)) this.abort(unusable(this.#upstream.server, cause))
  }

  #answers({ id, member }: RpcResponse): boolean {
    if (!isSuccess(this.#result.status)) return member === 'error'
    const asked = this.#outgoing.id
    // A server that could not read the id answers with none.
    return asked !== undefined && (isId(id) ? isSameId(id, asked) : member === 'error')
  }

  #onEvent(event: RpcRequest): void {
    if (!isSuccess(this.#result.status)) return
    if (event.id || event.method === 'notifications/progress') this.renew()
    if (event.method === 'notifications/tools/list_changed') this.#upstream.toolChanges++
    const isPassed = this.#listener.onEvent?.(event)
    // What comes back for a reply is not replied to, or the two could go on for ever.
    if (!isPassed && event.id && (this.#outgoing.id || this.#outgoing.listening))
      this.#decline(event.method, event.id.text())
  }

  /** Nobody else will reply, and the server would wait. */
  #decline(method: string, id: string): void {
    if (++this.#repliesInFlight > MAX_REPLIES_IN_FLIGHT) {
      return void this.abort(unusable(this.#upstream.server, 'it sent too many requests of its own'))
    }
    const reply = method === 'ping' ? resultText(id, '{}') : errorText(id, -32601, 'This caller cannot be asked.')
    void this.#tell(reply).then(() => this.#repliesInFlight--)
  }

  #tell(text: string): Promise<Outcome> {
    const { headers } = this.#outgoing
    const session = headers[SESSION_HEADER] ?? this.#result.headers[SESSION_HEADER]
    return this.#upstream.tell(
      { ...this.#outgoing, ...(session && { headers: { ...headers, [SESSION_HEADER]: session } }) },
      text,
    )
  }

  #finish(response: RpcResponse | undefined): void {
    const resolve = this.#resolve
    if (!resolve) return
    const result = this.#result
    this.#resolve = undefined
    if (result.status > 0 && !isSuccess(result.status)) result.failure = this.#httpFailure()
    result.response = result.failure?.code === 'upstream_auth' ? undefined : response
    if (this.#claimedId) this.#upstream.requestIds.release(this.#claimedId, result.delivered && !response)
    this.#upstream.noteOutcome(result, this.#outgoing)
    resolve(result)
    this.resume()
    if (!this.#ended) void this.outcome.then(() => this.#linger())
  }

  #httpFailure(): Refusal {
    const [{ server }, { status, headers }] = [this.#upstream, this.#result]
    const isLost = status === 404 && SESSION_HEADER in this.#outgoing.headers
    return isLost && wasRefusedForSession(this.#outgoing, this.#result)
      ? unusable(server, SESSION_LOST)
      : httpFailure(server, status, headers)
  }

  #linger(): void {
    if (this.#ended) return
    clearTimeout(this.#timer)
    this.#timer = setTimeout(() => this.#sending.abort(), LINGER_MS).unref()
  }

  #onSilence(): void {
    const { server } = this.#upstream
    if (this.#listener.isWaitingOnCaller?.()) this.renew()
    const now = performance.now()
    const ofTheHour = this.#startedAt + HOUR_MS - now
    const ofTheSilence = (this.#pausedAt === undefined ? this.#silentSince - now : 0) + server.timeout_ms
    const left = Math.min(ofTheHour, ofTheSilence)
    if (left > 0) this.#timer = setTimeout(() => this.#onSilence(), left)
    else this.abort(timedOut(server, ofTheHour > 0 ? server.timeout_ms : HOUR_MS))
  }
}
