import type { Refusal } from '../policy/refusal.ts'
import type { JsonNode } from '../wire/json.ts'
import type { RpcRequest, RpcResponse } from '../wire/rpc.ts'
import type { HeaderMap, UpstreamRequest } from './transport.ts'

export interface OutgoingRequest extends UpstreamRequest {
  /** The id that the response will bear, if one is due. */
  id: JsonNode | undefined
}

export interface Listener {
  /** The server accepted the request. */
  onHead?(headers: HeaderMap): void
  /** So many more bytes of the answer were read, and are about to be handled. It may pause or abort the request. */
  onBytes?(count: number): void
  /** A notification or request of the server's. Returns whether it was passed on; a request that was not is declined. */
  onEvent?(event: RpcRequest): boolean
  /** Time spent waiting for the caller's reply is not the server's silence. */
  isWaitingOnCaller?(): boolean
}

/** Has a failure unless the server answered 2xx, with a response if one was due. An HTTP error may have both. */
export interface Outcome {
  delivered: boolean
  /** 0 if no answer began. */
  status: number
  headers: HeaderMap
  response: RpcResponse | undefined
  failure: Refusal | undefined
  /** The body of an HTTP error, scrubbed but unchecked. It is never passed on to an agent. */
  errorBody?: Buffer
}

export type Failed = Outcome & { failure: Refusal }

export interface PendingRequest {
  /** Never rejects. */
  readonly outcome: Promise<Outcome>
  pause(): void
  resume(): void
  /** Starts the time limit on silence afresh. */
  renew(): void
  /** Gives up, and cancels the request at the server unless the caller has told it already. */
  abort(reason: Refusal, serverKnows?: boolean): void
}

/** A way to send a request to a server: as it came, or within the gateway's own session with that server. */
export interface Route {
  ask(outgoing: OutgoingRequest, listener?: Listener): PendingRequest
}

export const notSent = (failure: Refusal): Failed => ({
  delivered: false,
  status: 0,
  headers: {},
  response: undefined,
  failure,
})
