import type { FlowCall } from '../policy/flow.ts'
import type { Decision } from '../policy/permissions.ts'
import type { Fingerprint, ReceiptExtras } from '../receipts/record.ts'
import type { OutgoingRequest, Route } from '../upstream/route.ts'
import { SESSION_HEADER } from '../wire/mcp.ts'
import type { Grant } from './access.ts'
import type { Caller } from './answer/caller.ts'
import { Cancellation } from './cancellation.ts'
import { methodKind } from './request/methods.ts'
import type { McpRequest } from './request/read-request.ts'

/** Gives the gateway's own session with a server, for a caller that has none with it. */
export type Via = (grant: Grant) => Route

/** One request for one server, and what the stages have found out about it so far. */
export interface Call {
  readonly request: McpRequest
  readonly caller: Caller
  readonly cancellation: Cancellation
  /** Set on the one URL. */
  readonly via: Via | undefined
  /** The caller's session, within which request ids are its own. */
  readonly session: string | undefined
  /** Whether it is a tool call or a read, which leave a record. */
  readonly isRecorded: boolean
  /** Replaced whenever the rules change. */
  grant: Grant
  /** What the rules say, once they have let it pass. */
  decision: Decision | undefined
  /** See `argumentsOf`. */
  args: Fingerprint | undefined
  price: number
  /** The right under which it carries on an earlier call, for free. */
  continuation: { token: string; approval: string | null } | undefined
  /** The stamp of its approval, in canonical form. */
  approval: string | null
  /** Set under the flow rule. */
  flow: FlowCall | undefined
  /** What it costs by the usage that its result reports, in place of its price. */
  cost: number | undefined
  /** What stages found in the answer, for the receipt. */
  extras: ReceiptExtras | undefined
  /** What goes to the server. */
  outgoing: OutgoingRequest
  isForwarded: boolean
  /** See `pauseUntil`. */
  pauses: number
  /** The ids of the server's requests that the caller has yet to answer. */
  serverRequests: Set<string> | undefined
}

export function newCall(request: McpRequest, caller: Caller, grant: Grant, via?: Via): Call {
  const kind = request.method && methodKind(request.method)
  return {
    request,
    caller,
    cancellation: new Cancellation(),
    via,
    session: request.outgoing.headers[SESSION_HEADER],
    isRecorded: kind === 'call' || kind === 'read',
    grant,
    decision: undefined,
    args: undefined,
    price: 0,
    continuation: undefined,
    approval: null,
    flow: undefined,
    cost: undefined,
    extras: undefined,
    outgoing: request.outgoing,
    isForwarded: false,
    pauses: 0,
    serverRequests: undefined,
  }
}

export const routeOf = ({ via, grant }: Call): Route => via?.(grant) ?? grant.upstream

export const runIdOf = ({ grant, request }: Call): string | null => grant.agent.runId ?? request.runId

/** Reads nothing more from the server until `until` resolves, and whatever else the call is paused for has too. */
export function pauseUntil(call: Call, until: Promise<void>): void {
  const { pending } = call.cancellation
  if (call.pauses++ === 0) pending?.pause()
  void until.then(() => --call.pauses === 0 && call.cancellation.pending?.resume())
}
