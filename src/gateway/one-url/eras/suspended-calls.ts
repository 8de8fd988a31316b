/** For a client of 2026-07-28 and a server of the handshake era: the server's requests become `input_required`. */
import { MINUTE_MS } from '../../../policy/periods.ts'
import { Refusal } from '../../../policy/refusal.ts'
import { fingerprintArguments } from '../../../receipts/fingerprint.ts'
import { nodeCrypto } from '../../../receipts/node-crypto.ts'
import { newId } from '../../../store/ids.ts'
import { DeferredRequest } from '../../../upstream/client/deferred-request.ts'
import {
  type Listener,
  notSent,
  type Outcome,
  type OutgoingRequest,
  type PendingRequest,
  type Route,
} from '../../../upstream/route.ts'
import type { JsonNode } from '../../../wire/json.ts'
import { objectText } from '../../../wire/object-text.ts'
import { type RpcRequest, resultText } from '../../../wire/rpc.ts'
import { replaceValue } from '../../../wire/splice.ts'
import { SpecifiedRefusal } from '../../answer/refusal-form.ts'
import { edited } from '../expose-messages.ts'
import { withResponse } from './input.ts'

const MAX_SUSPENDED = 32
const MAX_REQUESTS = 32
const RETRY_WITHIN_MS = 15 * MINUTE_MS
const ABANDONED = new Refusal('cancelled', 'The client did not come back with the input that the server asked for.')
const UNKNOWN_STATE = new SpecifiedRefusal(
  'invalid_request',
  'The call that this requestState belongs to has ended. It may have run in part; check before you repeat it.',
  { rpcCode: -32602, status: 200 },
)

/** Whether the client has declared that it answers this method. */
type CanAnswer = (method: string) => boolean

const paramsOf = ({ message }: OutgoingRequest): JsonNode | undefined => message?.get('params')

/** A retry was decided and receipted as what it says it is, so it may carry on only that very call. */
function subjectOf(outgoing: OutgoingRequest): string {
  const params = paramsOf(outgoing)
  const name = `${outgoing.message?.get('method')?.text()} ${(params?.get('name') ?? params?.get('uri'))?.string()}`
  return fingerprintArguments(nodeCrypto, name, params?.get('arguments')).fp
}

/** A call that stays open at the server while the client leaves to get input, and comes back. */
class SuspendableCall implements Listener {
  readonly first: OutgoingRequest
  readonly pending: PendingRequest
  /** The server's requests, by the names under which the client is given them. */
  readonly requests: Map<string, RpcRequest> = new Map()
  readonly #canAnswer: CanAnswer
  #round: { listener: Listener; progressToken: JsonNode | undefined; wake(): void } | undefined

  constructor(server: Route, outgoing: OutgoingRequest, canAnswer: CanAnswer) {
    this.#canAnswer = canAnswer
    this.first = outgoing
    this.pending = server.ask(outgoing, this)
  }

  onEvent(event: RpcRequest): boolean {
    const round = this.#round
    if (!event.id) {
      const token = event.method === 'notifications/progress' ? event.params?.get('progressToken') : undefined
      const edits = token && round?.progressToken ? [replaceValue(token, round.progressToken.text())] : []
      return round?.listener.onEvent?.(edited(event, edits)) ?? false
    }
    if (!this.#canAnswer(event.method) || this.requests.size === MAX_REQUESTS) return false
    this.requests.set(newId('input'), event)
    round?.wake()
    return true
  }

  onBytes(count: number): void {
    this.#round?.listener.onBytes?.(count)
  }

  isWaitingOnCaller(): boolean {
    return this.requests.size > 0 || this.#round?.listener.isWaitingOnCaller?.() === true
  }

  /** The outcome, or nothing once the server has asked for something. */
  async round(outgoing: OutgoingRequest, listener: Listener): Promise<Outcome | undefined> {
    const asked = new Promise<undefined>((resolve) => {
      const progressToken = paramsOf(outgoing)?.get('_meta')?.get('progressToken')
      // Requests that come together go to the client together.
      const wake = (): unknown => setImmediate(() => resolve(undefined))
      this.#round = { listener, progressToken, wake }
      if (this.requests.size > 0) wake()
    })
    const outcome = await Promise.race([this.pending.outcome, asked])
    this.#round = undefined
    return outcome
  }
}

/** One session's calls to one server. */
export class SuspendedCalls {
  readonly #canAnswer: CanAnswer
  readonly #tell: (reply: string) => unknown
  readonly #running = new Set<SuspendableCall>()
  readonly #suspended = new Map<string, { call: SuspendableCall; timer: NodeJS.Timeout }>()

  constructor(canAnswer: CanAnswer, tell: (reply: string) => unknown) {
    this.#canAnswer = canAnswer
    this.#tell = tell
  }

  get isIdle(): boolean {
    return this.#suspended.size === 0
  }

  /** Starts a call, or carries on the one that the request's state names. */
  ask(server: Route, outgoing: OutgoingRequest, listener: Listener): PendingRequest {
    const state = paramsOf(outgoing)?.get('requestState')?.string()
    const call =
      state === undefined ? new SuspendableCall(server, outgoing, this.#canAnswer) : this.#resume(state, outgoing)
    if (!call) return new DeferredRequest(async () => notSent(UNKNOWN_STATE))
    const { pending } = call
    this.#running.add(call)
    const outcome = call.round(outgoing, listener).then((ended) => {
      this.#running.delete(call)
      return ended ?? this.#suspend(call)
    })
    return {
      outcome,
      abort: (reason) => pending.abort(reason),
      pause: () => pending.pause(),
      resume: () => pending.resume(),
      renew: () => pending.renew(),
    }
  }

  /** Such a client can be asked only in an answer, so a request from outside any call goes with one that is running. */
  adopt(request: RpcRequest): boolean {
    return [...this.#running].at(-1)?.onEvent(request) ?? false
  }

  abortAll(reason: Refusal): void {
    for (const state of this.#suspended.keys()) this.#take(state)?.pending.abort(reason)
  }

  #suspend(call: SuspendableCall): Outcome {
    const [oldest] = this.#suspended.keys()
    if (this.#suspended.size === MAX_SUSPENDED) this.#take(oldest as string)?.pending.abort(ABANDONED)
    const state = newId('call')
    const timer = setTimeout(() => this.#take(state)?.pending.abort(ABANDONED), RETRY_WITHIN_MS).unref()
    this.#suspended.set(state, { call, timer })
    call.pending.resume()
    const inputs = [...call.requests].map(([name, { method, params }]): [string, string] => [
      name,
      `{"method":"${method}","params":${params?.text() ?? '{}'}}`,
    ])
    const result = `{"resultType":"input_required","inputRequests":${objectText(inputs)},"requestState":"${state}"}`
    return withResponse({}, resultText('0', result))
  }

  #resume(state: string, outgoing: OutgoingRequest): SuspendableCall | undefined {
    const call = this.#suspended.get(state)?.call
    if (!call || subjectOf(call.first) !== subjectOf(outgoing)) return undefined
    this.#take(state)
    for (const [name, response] of paramsOf(outgoing)?.get('inputResponses')?.entries() ?? []) {
      const id = call.requests.get(name)?.id
      if (!id || response.type !== 'object') continue
      call.requests.delete(name)
      this.#tell(resultText(id.text(), response.text()))
    }
    call.pending.renew()
    return call
  }

  #take(state: string): SuspendableCall | undefined {
    const { call, timer } = this.#suspended.get(state) ?? {}
    clearTimeout(timer)
    this.#suspended.delete(state)
    return call
  }
}
