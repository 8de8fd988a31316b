import type { Refusal } from '../../policy/refusal.ts'
import { readEdited } from '../../receipts/large/read-edited.ts'
import { DeferredRequest } from '../../upstream/client/deferred-request.ts'
import type { Opened } from '../../upstream/client/handshake.ts'
import { ClientSession } from '../../upstream/client/session.ts'
import {
  type Listener,
  notSent,
  type Outcome,
  type OutgoingRequest,
  type PendingRequest,
  type Route,
} from '../../upstream/route.ts'
import { editedBuffer } from '../../wire/edited-bytes.ts'
import { readJson } from '../../wire/json.ts'
import { isModern, META_PREFIX, VERSION_HEADER } from '../../wire/mcp.ts'
import { asMessage, type RpcRequest, type RpcResponse, readMessage } from '../../wire/rpc.ts'
import type { Grant } from '../access.ts'
import { CANCELLED } from '../cancellation.ts'
import { screenEvent } from '../stages/check-secrets.ts'
import { mayHearOfTask } from '../tasks/owners.ts'
import { answerInputRequests } from './eras/answer-input-requests.ts'
import { INPUT_METHODS } from './eras/input.ts'
import { asTask } from './eras/run-as-task.ts'
import { SuspendedCalls } from './eras/suspended-calls.ts'
import { exposeEvent, type Renaming, responseEdits, withOwnTaskId } from './expose-messages.ts'
import { exposedTaskId, exposedUri, isWebUri } from './names.ts'
import type { ClientProfile } from './profile.ts'
import { ServerRequests } from './server-requests.ts'
import { SessionListing, type SessionListingParts } from './session-listing.ts'

const MAY_NEED_INPUT = ['tools/call', 'prompts/get', 'resources/read']
const LIST_CHANGED = /^notifications\/\w+\/list_changed$/
const MAX_WAITING = 16

/** The client's side of a session. */
export interface LinkedClient {
  /** Undefined for the session that a key's callers without one share. */
  readonly id: string | undefined
  readonly scope: string
  readonly profile: ClientProfile
  /** As JSON text. */
  readonly logLevel: string | undefined
  /** Sends it on a stream that the client listens on, if there is one. */
  send(event: RpcRequest): boolean
}

/** A small call still has the caller's name for the tool, with the real one as an edit. */
function toolOf({ message, edits }: OutgoingRequest): string | undefined {
  const sent = message && edits.length > 0 ? readJson(editedBuffer(message.source, edits)) : message
  return sent?.get('params')?.get('name')?.string()
}

interface ActiveCall {
  listener: Listener
  pending: PendingRequest
}

/** One client session's own session with one server, which carries everything between them, whatever their eras. */
export class ServerLink implements Route {
  /** The latest that the key was given. */
  grant: Grant
  readonly session: ClientSession
  readonly listing: SessionListing
  readonly requests: ServerRequests = new ServerRequests()
  /** Whether the server has had the client run something as a task. */
  hasClientTasks = false
  readonly #client: LinkedClient
  /** A Set's outgrown tables would keep every call alive until the next full collection. */
  readonly #calls: ActiveCall[] = []
  readonly #suspended = new SuspendedCalls(
    (method) => this.#declares(method),
    (reply) => this.session.tell(reply),
  )
  /** The server's requests from outside any call, until there is a way to the client. */
  #waiting: RpcRequest[] = []
  #opened: Opened | undefined
  #logLevel: string | undefined

  readonly #names: Renaming = {
    uri: (uri) => {
      const { server, permissions } = this.grant
      // A web link that cannot be read through the gateway is worth more as it is.
      const staysLink = isWebUri(uri) && !(this.offers('resources') && permissions.listsResource(uri))
      return staysLink ? uri : exposedUri(server.name, uri)
    },
    taskId: (taskId) => exposedTaskId(this.grant.server.name, taskId),
  }

  constructor(grant: Grant, client: LinkedClient, parts: SessionListingParts) {
    const { id: keyId, root_id: rootId } = grant.agent.key
    this.grant = grant
    this.#client = client
    this.session = new ClientSession(grant.upstream, { keyId, rootId, scope: client.scope, ...client.profile })
    this.listing = new SessionListing(this, client.profile, parts)
    this.session.listen({ onEvent: (event) => this.#onEvent(event, undefined) })
  }

  get isIdle(): boolean {
    return this.#calls.length === 0 && this.#suspended.isIdle
  }

  offers(capability: string, feature?: string): boolean {
    const offered = this.#opened?.result.get('capabilities')?.get(capability)
    return (feature ? offered?.get(feature) : offered) !== undefined
  }

  ask(outgoing: OutgoingRequest, listener: Listener = {}): PendingRequest {
    const call = { listener } as ActiveCall
    this.#calls.push(call)
    call.pending = new DeferredRequest((deferred) => this.#run(outgoing, call, deferred))
    const end = (): unknown => this.#calls.splice(this.#calls.indexOf(call), 1)
    call.pending.outcome.then(end, end)
    return call.pending
  }

  /** Tells the server the client's log level, unless it knows. */
  async applyLogLevel(level: string | undefined = this.#client.logLevel): Promise<void> {
    if (level === undefined || level === this.#logLevel || !this.offers('logging')) return
    this.#logLevel = level
    await this.session.request('logging/setLevel', { level })
  }

  /** To be called when a way to the client has opened. */
  sendWaiting(): void {
    if (this.#waiting.length > 0)
      this.#waiting = this.#waiting.filter((request) => !this.#passRequest(request, undefined))
  }

  abortSuspended(reason: Refusal): void {
    this.#suspended.abortAll(reason)
  }

  /** Ends the session with the server, once the calls in it have ended. */
  async close(): Promise<void> {
    this.listing.close()
    this.abortSuspended(CANCELLED)
    await Promise.allSettled(this.#calls.map(({ pending }) => pending.outcome))
    await this.session.close()
  }

  async #run(outgoing: OutgoingRequest, call: ActiveCall, deferred: DeferredRequest): Promise<Outcome> {
    const opened = await this.session.open()
    if ('failure' in opened) return notSent(opened.failure)
    // It was cut short during the handshake, and the link may have been closed since.
    if (!this.#calls.includes(call)) return notSent(CANCELLED)
    if (opened !== this.#opened) this.listing.checkRecord()
    this.#opened = opened
    const method = outgoing.message?.get('method')?.string() as string
    const params = outgoing.message?.get('params')
    const isCallerModern = isModern(outgoing.headers[VERSION_HEADER])
    const ownLevel = params?.get('_meta')?.get(`${META_PREFIX}logLevel`)?.text()
    if ((ownLevel ?? this.#client.logLevel) && !(opened.isModern && isCallerModern)) await this.applyLogLevel(ownLevel)
    const wantsLogs = !isCallerModern || ownLevel !== undefined
    const listener: Listener = {
      onEvent: (event) => (wantsLogs || event.method !== 'notifications/message') && this.#onEvent(event, call),
      onBytes: (count) => call.listener.onBytes?.(count),
      isWaitingOnCaller: () => this.requests.holdsUp(this.#calls),
    }

    const mayBeTask = method === 'tools/call' && this.offers('tasks') && (isCallerModern || !params?.get('task'))
    const route = mayBeTask && (await this.listing.needsTask(toolOf(outgoing))) ? asTask(this.session) : this.session
    let outcome: Outcome
    if (opened.isModern && !isCallerModern) {
      outcome = await answerInputRequests(route, outgoing, listener, deferred, (asked) => this.#askClient(asked, call))
    } else {
      const isSuspendable = isCallerModern && !opened.isModern && MAY_NEED_INPUT.includes(method)
      const sending = deferred.send(() =>
        isSuspendable ? this.#suspended.ask(route, outgoing, listener) : route.ask(outgoing, listener),
      )
      this.sendWaiting()
      outcome = await sending
    }
    const { response } = outcome
    const edits = response ? responseEdits(method, response, this.#names, isCallerModern) : []
    if (response && edits.length > 0) {
      outcome.response = asMessage(await readEdited(response.node, edits, this.grant.agent.key.root_id)) as RpcResponse
    }
    return outcome
  }

  #onEvent(given: RpcRequest, call: ActiveCall | undefined): boolean {
    const { id, method, params } = given
    if (id) return this.#onRequest(given, call)
    if (LIST_CHANGED.test(method)) {
      this.listing.refresh()
      return true
    }
    const isUpdate = method === 'notifications/resources/updated'
    if (isUpdate && !this.grant.permissions.listsResource(params?.get('uri')?.string() ?? '')) return false
    const event = method === 'notifications/cancelled' ? this.requests.withdraw(given) : given
    if (!event || !mayHearOfTask(this.grant, event, call !== undefined)) return false
    // The pipeline would take an update's new URI for the server's own.
    return this.#send(exposeEvent(event, this.#names), isUpdate ? undefined : call)
  }

  #onRequest(request: RpcRequest, call: ActiveCall | undefined): boolean {
    // The list would show this server what the others have asked of the client.
    if (request.method === 'ping' || request.method === 'tasks/list') return false
    if (this.#passRequest(request, call)) return true
    const isAnswerable = this.#client.id !== undefined || this.#declares(request.method)
    return !call && isAnswerable && this.#waiting.length < MAX_WAITING && this.#waiting.push(request) > 0
  }

  #declares(method: string): boolean {
    const capability = INPUT_METHODS.get(method)
    return capability !== undefined && Object.hasOwn(JSON.parse(this.#client.profile.capabilities), capability)
  }

  #passRequest(request: RpcRequest, call: ActiveCall | undefined): boolean {
    if (this.#client.id === undefined) return !call && this.#suspended.adopt(request)
    this.hasClientTasks ||= request.params?.get('task') !== undefined
    const onReply = (reply: RpcResponse): void => {
      void this.session.tell(withOwnTaskId(reply).node)
      for (const { pending } of this.#calls) pending.renew()
    }
    const send = (event: RpcRequest): boolean =>
      this.#send(event, call) || this.#calls.some(({ listener }) => listener.onEvent?.(event))
    return this.requests.ask(exposeEvent(request, this.#names), call, send, onReply)
  }

  #askClient(request: RpcRequest, call: ActiveCall): Promise<RpcResponse | undefined> {
    return new Promise((resolve) => {
      const send = (event: RpcRequest): boolean => this.#client.id !== undefined && this.#send(event, call)
      if (!this.requests.ask(request, call, send, resolve)) resolve(undefined)
    })
  }

  /** With its call if it came with one, and else on the client's own stream. */
  #send(event: RpcRequest, call: ActiveCall | undefined): boolean {
    if (call?.listener.onEvent?.(event)) return true
    const screened = screenEvent({ grant: this.grant, extras: undefined }, event)
    return screened !== undefined && this.#client.send(readMessage(screened) as RpcRequest)
  }
}
