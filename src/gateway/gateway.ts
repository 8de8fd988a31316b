import { setTimeout as sleep } from 'node:timers/promises'
import { Refusal } from '../policy/refusal.ts'
import type { Charge } from '../store/ledger/holds.ts'
import { costOf, type Settlement } from '../store/ledger/ledger.ts'
import type { Server } from '../store/registry/entities.ts'
import type { Store } from '../store/store.ts'
import type { Network } from '../upstream/address/network.ts'
import { Upstreams } from '../upstream/upstreams.ts'
import { isUnreadable } from '../wire/rpc.ts'
import { Access } from './access.ts'
import { type ApprovalOptions, ApprovalQueue } from './approvals/queue.ts'
import type { Caller } from './caller.ts'
import type { Agent } from './keys/agent.ts'
import { Cursors } from './listings/cursors.ts'
import { PinCheck } from './listings/pin-check.ts'
import { methodKind } from './methods.ts'
import { OneUrl } from './one-url/one-url.ts'
import { pass } from './pass.ts'
import { ambiguous } from './read-http.ts'
import { UnusableAnswer } from './reading-answer.ts'
import { type RefusalEvent, RefusalLog } from './refusal-log.ts'
import type { McpRequest } from './request.ts'
import { SessionOwners } from './sessions.ts'
import { Visit } from './visit.ts'
import { Visits } from './visits.ts'

/** A call, read or refusal, for logs and metrics. It holds no arguments and no result. */
export interface Report {
  /** Absent when the key was wrong. */
  agent?: Agent
  server?: Server
  /** The tool, or else the method. */
  subject?: string
  /** A call's status, or `refused`. */
  status: string
  refusal?: Refusal
  requestId?: string
  latencyMs?: number
  costMicroUsd?: number
}

export interface GatewayOptions {
  approvals?: ApprovalOptions
  onOutcome?: (report: Report) => void
  /** The store failed, or the gateway has a bug. */
  onFault?: (error: unknown) => void
  network?: Network
}

/** How soon a pause or a revocation reaches the requests in flight. */
const REVIEW_MS = 250
const RECOVER_MS = 5000
const DRAIN_MS = 20_000

const STOPPING = new Refusal('interrupted', 'The gateway is stopping. Try again when it is back.')
export const UNRECORDED: Refusal = new Refusal(
  'ledger_unavailable',
  'The gateway cannot use its ledger, so the tool did not run. Try again, or tell the operator.',
)

/** What every door leads to. */
export class Gateway {
  readonly store: Store
  readonly access: Access
  readonly approvals: ApprovalQueue
  readonly sessions: SessionOwners
  readonly oneUrl: OneUrl
  readonly visits: Visits = new Visits()
  readonly pins: PinCheck = new PinCheck()
  readonly cursors: Cursors = new Cursors()
  readonly #options: GatewayOptions
  readonly #upstreams: Upstreams
  readonly #refusals: RefusalLog
  readonly #timers: NodeJS.Timeout[]
  #sweptAt = 0
  #isStopping = false

  constructor(store: Store, options: GatewayOptions = {}) {
    store.presence.enter()
    this.store = store
    this.#options = options
    this.#upstreams = new Upstreams(store, options.network)
    this.#refusals = new RefusalLog(store.ledger)
    this.access = new Access(store, this.#upstreams)
    this.approvals = new ApprovalQueue(store, { onFault: options.onFault, ...options.approvals })
    this.sessions = new SessionOwners(store)
    this.oneUrl = new OneUrl(this)
    this.#timers = [this.#every(REVIEW_MS, () => this.#review()), this.#every(RECOVER_MS, () => store.ledger.recover())]
  }

  authenticate(secret: string | undefined): Agent | Refusal {
    const agent = this.access.authenticate(secret)
    if (agent instanceof Refusal) this.#options.onOutcome?.({ status: 'refused', refusal: agent })
    return agent
  }

  /** Decides a request for one server and sees it through to its answer. */
  async handle(
    agent: Agent,
    serverRef: string,
    request: McpRequest,
    caller: Caller,
    via?: Visit['via'],
  ): Promise<void> {
    const grant = this.access.grant(agent, serverRef)
    if (grant instanceof Refusal) return this.refuse(agent, caller, grant, request, serverRef)
    const visit = new Visit(this, request, caller, grant, via)
    let refusal: Refusal | undefined
    this.visits.add(visit)
    try {
      refusal = this.#isStopping && (visit.isMetered || request.outgoing.listening) ? STOPPING : await pass(visit)
    } catch (error) {
      if (error instanceof UnusableAnswer) caller.refuse(error.refusal)
      else if (isUnreadable(error)) refusal = ambiguous(error.message)
      else throw error
    } finally {
      if (!refusal) this.visits.delete(visit)
    }
    if (refusal) await this.refuse(agent, caller, refusal, request, serverRef).finally(() => this.visits.delete(visit))
  }

  /** Records the refusal of a valid key's request, then tells the caller. */
  async refuse(
    agent: Agent,
    caller: Caller,
    refusal: Refusal,
    request?: McpRequest,
    serverRef?: string,
  ): Promise<void> {
    const server = serverRef === undefined ? undefined : this.access.server(serverRef)
    const { tool, runId } = request ?? {}
    // An unknown method is the caller's own text.
    const method = request?.method && methodKind(request.method) ? request.method : undefined
    await this.recordRefusal(agent, {
      event: tool && refusal.code !== 'invalid_request' ? 'mcp_tool_blocked' : 'mcp_request_blocked',
      code: refusal.code,
      reason: refusal.message,
      server_id: server?.id,
      run_id: runId ?? undefined,
      method,
      tool,
    })
    this.#options.onOutcome?.({ agent, server, subject: tool ?? method, status: 'refused', refusal })
    caller.refuse(refusal)
  }

  recordRefusal(agent: Agent, event: RefusalEvent): Promise<void> {
    return this.#refusals.record(agent, event)
  }

  reportCall({ grant }: Visit, call: Charge, { status, latencyMs }: Settlement, refusal: Refusal | undefined): void {
    const { agent, server } = grant
    this.#options.onOutcome?.({
      agent,
      server,
      subject: call.tool,
      status,
      refusal,
      requestId: call.request_id,
      latencyMs,
      costMicroUsd: costOf(call, status),
    })
  }

  reportFault(error: unknown): void {
    this.#options.onFault?.(error)
  }

  /** Ends the streams, gives the calls in flight time to finish, and cuts the rest short with a receipt. */
  async close(patienceMs: number = DRAIN_MS): Promise<void> {
    this.#isStopping = true
    await this.approvals.close()
    for (const deadline = Date.now() + patienceMs; this.visits.size > 0; await sleep(10)) {
      for (const visit of this.visits.list())
        if (visit.request.outgoing.listening || Date.now() >= deadline) visit.interrupt(STOPPING)
    }
    for (const timer of this.#timers) clearInterval(timer)
    await this.oneUrl.close()
    await Promise.all([this.#refusals.flush(Number.POSITIVE_INFINITY), this.#upstreams.close()])
  }

  #review(): Promise<void> {
    const revision = this.store.revision()
    this.visits.review(this.access, revision, Date.now())
    this.oneUrl.review(revision, Date.now())
    if (revision !== this.#sweptAt) this.#upstreams.sweep()
    this.#sweptAt = revision
    return this.#refusals.flush(Date.now())
  }

  #every(milliseconds: number, work: () => Promise<void>): NodeJS.Timeout {
    const guarded = async (): Promise<void> => work()
    return setInterval(() => guarded().catch((error: unknown) => this.reportFault(error)), milliseconds).unref()
  }
}
