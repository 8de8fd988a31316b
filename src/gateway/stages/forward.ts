import { Refusal } from '../../policy/refusal.ts'
import { type Listener, notSent } from '../../upstream/route.ts'
import type { HeaderMap } from '../../upstream/transport.ts'
import { SESSION_HEADER, TRACE_HEADERS, VERSION_HEADER } from '../../wire/mcp.ts'
import { memberReader } from '../../wire/members.ts'
import { idKey, isId, type RpcRequest } from '../../wire/rpc.ts'
import { type Call, pauseUntil, routeOf } from '../call.ts'
import type { InFlight } from '../in-flight.ts'
import type { SessionOwners } from '../sessions.ts'
import { type Next, replyOf } from '../stage.ts'
import { mayHearOfTask } from '../tasks/owners.ts'
import { screenEvent } from './check-secrets.ts'

const CROSSING_BACK = [SESSION_HEADER, VERSION_HEADER, ...TRACE_HEADERS]
/** A server could otherwise make us remember any number of requests that were never answered. */
const MAX_SERVER_REQUESTS = 1000

const readUpdate = memberReader('uri')

interface Parts {
  sessions: SessionOwners
  inFlight: InFlight
}

/** The end of every list of stages: sends the request, and relays what the server says until it has answered. */
export const forward =
  (parts: Parts): Next =>
  async (call) => {
    const { cancellation } = call
    if (cancellation.reason) return replyOf(notSent(cancellation.reason))
    const relay = new Relay(call, parts)
    cancellation.pending = routeOf(call).ask(call.outgoing, relay)
    call.isForwarded = call.caller.wasForwarded = true
    const outcome = await cancellation.pending.outcome
    if (relay.sessionSaved) await relay.sessionSaved
    return replyOf(outcome)
  }

class Relay implements Listener {
  /** Resolves once a session that this request opened is on disk. */
  sessionSaved: Promise<unknown> | undefined
  readonly #call: Call
  readonly #parts: Parts
  /** Of the message that is arriving. */
  #bytes = 0

  constructor(call: Call, parts: Parts) {
    this.#call = call
    this.#parts = parts
  }

  onHead(headers: HeaderMap): void {
    const { via, grant, caller, session, request } = this.#call
    if (via) return
    for (const name of CROSSING_BACK) {
      const value = headers[name]
      if (value !== undefined && !grant.upstream.holdsCredential(value)) caller.headers[name] = value
    }
    const opened = headers[SESSION_HEADER]
    if (opened && opened !== session && !request.isModern) this.sessionSaved = this.#parts.sessions.open(grant, opened)
    if (request.outgoing.method === 'GET') caller.startStream()
  }

  onBytes(count: number): void {
    const { caller, grant, cancellation } = this.#call
    this.#bytes += count
    const obstacle = caller.holding?.receive(count, grant.server.max_response_bytes)
    if (obstacle instanceof Refusal) cancellation.cancel(obstacle)
    else if (obstacle) pauseUntil(this.#call, obstacle)
  }

  onEvent(event: RpcRequest): boolean {
    const call = this.#call
    const { caller, outgoing } = call
    caller.holding?.release(this.#bytes)
    this.#bytes = 0
    if (caller.isGone || !(caller.acceptsStream || outgoing.listening) || !mayHear(call, event)) return false
    const message = screenEvent(call, event)
    if (!message) return false
    if (event.id) {
      call.serverRequests ??= new Set()
      if (call.serverRequests.size === MAX_SERVER_REQUESTS) return false
      call.serverRequests.add(idKey(event.id))
    } else if (event.method === 'notifications/cancelled') {
      const withdrawn = event.params?.get('requestId')
      if (isId(withdrawn)) call.serverRequests?.delete(idKey(withdrawn))
    }
    caller.relay(message)
    return true
  }

  isWaitingOnCaller(): boolean {
    return this.#parts.inFlight.beside(this.#call).some(({ serverRequests }) => serverRequests?.size)
  }
}

function mayHear({ grant, outgoing }: Call, event: RpcRequest): boolean {
  const { id, method, params } = event
  if (method === 'notifications/progress') return id === undefined
  if (!mayHearOfTask(grant, event, !outgoing.listening)) return false
  if (method !== 'notifications/resources/updated') return true
  return grant.permissions.listsResource(readUpdate(params).uri?.string() ?? '')
}
