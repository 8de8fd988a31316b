import { setTimeout as sleep } from 'node:timers/promises'
import { Refusal } from '../policy/refusal.ts'
import { lockingProcess } from '../store/db/sqlite/errors.ts'
import type { Store } from '../store/store.ts'
import type { Network } from '../upstream/address/network.ts'
import { Upstreams } from '../upstream/upstreams.ts'
import { isUnreadable } from '../wire/rpc.ts'
import { Access, EndedKey, type Grant } from './access.ts'
import type { Caller } from './answer/caller.ts'
import { sendReply } from './answer/send-reply.ts'
import { type ApprovalOptions, ApprovalQueue } from './approvals/queue.ts'
import { type Call, newCall, pauseUntil, type Via } from './call.ts'
import { HeldBytes } from './held-bytes.ts'
import { InFlight, onHangUp } from './in-flight.ts'
import type { Agent } from './keys/agent.ts'
import { OneUrl } from './one-url/one-url.ts'
import { createPipeline } from './pipeline.ts'
import { type RefusalEvent, RefusalLog } from './refusal-log.ts'
import type { Observer } from './report.ts'
import { methodKind } from './request/methods.ts'
import { ambiguous } from './request/read-http.ts'
import type { McpRequest } from './request/read-request.ts'
import { SessionOwners } from './sessions.ts'
import type { Next } from './stage.ts'
import { FAULTED } from './stages/hold-and-settle.ts'
import { Reporter } from './watching/reporter.ts'

export interface GatewayOptions extends Observer {
  approvals?: ApprovalOptions
  network?: Network
}

/** How soon a pause or a revocation reaches the requests in flight. */
const REVIEW_MS = 250
const DRAIN_MS = 20_000

const STOPPING = new Refusal('interrupted', 'The gateway is stopping. Try again when it is back.')

function unrecorded(error: unknown): Refusal {
  const holder = lockingProcess(error)
  const cause = `The gateway cannot use its ledger${holder ? `, which process ${holder} has locked` : ''}`
  return new Refusal('ledger_unavailable', `${cause}, so the tool did not run. Try again, or tell the operator.`)
}

/** Takes requests through the pipeline, gives their answers, and looks after those in flight. */
export class Gateway {
  readonly store: Store
  readonly access: Access
  readonly oneUrl: OneUrl
  readonly inFlight: InFlight = new InFlight()
  readonly heldBytes: HeldBytes = new HeldBytes()
  /** Stands in for the system's, in tests. */
  readonly network: Network | undefined
  readonly #reporter: Reporter
  readonly #approvals: ApprovalQueue
  readonly #upstreams: Upstreams
  readonly #refusals: RefusalLog
  readonly #pipeline: Next
  readonly #timers: NodeJS.Timeout[]
  #sweptAt = 0
  #isStopping = false

  constructor(store: Store, options: GatewayOptions = {}) {
    this.store = store
    this.network = options.network
    this.#reporter = new Reporter(store, options)
    this.#upstreams = new Upstreams(store, options.network)
    this.#refusals = new RefusalLog(store.ledger)
    this.#approvals = new ApprovalQueue(store, { onFault: (error) => this.reportFault(error), ...options.approvals })
    this.access = new Access(store, this.#upstreams)
    this.#pipeline = createPipeline({
      store,
      access: this.access,
      approvals: this.#approvals,
      sessions: new SessionOwners(store),
      inFlight: this.inFlight,
      refusals: this.#refusals,
      reporter: this.#reporter,
    })
    this.oneUrl = new OneUrl(this)
    // Apart, so that requests are kept alive while the store is slow or away.
    this.#timers = [
      this.#every(REVIEW_MS, async () => this.inFlight.keepAlive(Date.now())),
      this.#every(REVIEW_MS, () => this.#review()),
    ]
  }

  async authenticate(secret: string | undefined, path?: string): Promise<Agent | Refusal> {
    const agent = await this.access.authenticate(secret, path)
    if (!(agent instanceof Refusal)) return agent
    const known = agent instanceof EndedKey ? agent.agent : undefined
    if (known) await this.#refusals.recordEnded(known, agent)
    this.#reporter.outcome({ agent: known, status: 'refused', refusal: agent })
    return agent
  }

  /** Takes a request for one server through the pipeline, and gives its answer. */
  async handle(agent: Agent, serverRef: string, request: McpRequest, caller: Caller, via?: Via): Promise<void> {
    const grant = await this.access.grant(agent, serverRef)
    caller.takesResult = takesResult(caller, request, grant)
    if (grant instanceof Refusal) return this.refuse(agent, caller, grant, request, serverRef)
    const call = newCall(request, caller, grant, via)
    const entry = this.inFlight.add(call)
    followCaller(call)
    try {
      const isTooLate = this.#isStopping && (call.isRecorded || request.outgoing.listening)
      const answer = isTooLate ? STOPPING : await this.#pipeline(call)
      if (answer instanceof Refusal) await this.refuse(agent, caller, answer, request, call.grant)
      else sendReply(call, answer)
    } catch (error) {
      if (call.isForwarded || !isUnreadable(error)) this.fail(caller, error)
      else await this.refuse(agent, caller, ambiguous(error.message), request, call.grant)
    } finally {
      this.inFlight.delete(entry)
    }
  }

  /** Records the refusal of a valid key's request, then tells the caller. It is `about` a grant, or a server's name. */
  async refuse(
    agent: Agent,
    caller: Caller,
    refusal: Refusal,
    request?: McpRequest,
    about?: Grant | string,
  ): Promise<void> {
    const grant = typeof about === 'object' ? about : undefined
    const server = typeof about === 'string' ? await this.access.server(about) : grant?.server
    const { tool, runId } = request ?? {}
    // An unknown method is the caller's own text.
    const method = request?.method && methodKind(request.method) ? request.method : undefined
    const event: RefusalEvent = {
      event: tool && refusal.code !== 'invalid_request' ? 'mcp_tool_blocked' : 'mcp_request_blocked',
      code: refusal.code,
      reason: refusal.message,
      server_id: server?.id,
      run_id: runId ?? undefined,
      method,
      tool,
    }
    await this.#refusals.record(agent, event, grant?.ruleSet)
    const report = { agent, server, subject: tool ?? method, status: 'refused', refusal }
    this.#reporter.outcome(report, request && { request, upstream: grant?.upstream })
    caller.refuse(refusal)
  }

  recordRefusal(agent: Agent, event: RefusalEvent): Promise<void> {
    return this.#refusals.record(agent, event)
  }

  /** Reports an unexpected error, and tells the caller only what is known. */
  fail(caller: Caller, error: unknown): void {
    this.reportFault(error)
    caller.refuse(caller.wasForwarded ? FAULTED : unrecorded(error))
  }

  reportFault(error: unknown): void {
    this.#reporter.fault(error)
  }

  /** Ends the streams, gives the calls in flight time to finish, and cuts the rest short with a receipt. */
  async close(patienceMs: number = DRAIN_MS): Promise<void> {
    this.#isStopping = true
    await this.#approvals.close()
    for (const deadline = Date.now() + patienceMs; this.inFlight.size > 0; await sleep(10)) {
      for (const { outgoing, cancellation } of this.inFlight.list())
        if (outgoing.listening || Date.now() >= deadline) cancellation.cancel(STOPPING)
    }
    for (const timer of this.#timers) clearInterval(timer)
    await this.oneUrl.close()
    await Promise.all([this.#refusals.flush(Number.POSITIVE_INFINITY), this.#upstreams.close(), this.#reporter.close()])
  }

  async #review(): Promise<void> {
    const revision = await this.store.freshRevision()
    await this.inFlight.review(this.access, revision, Date.now())
    await this.oneUrl.review(revision, Date.now())
    if (revision !== this.#sweptAt) await this.#upstreams.sweep()
    this.#sweptAt = revision
    await this.#refusals.flush(Date.now())
  }

  /** A round that is slow, as when the store is, is not overtaken by the next. */
  #every(milliseconds: number, work: () => Promise<void>): NodeJS.Timeout {
    let round: Promise<void> | undefined
    const start = (): void => {
      round ??= work()
        .catch((error: unknown) => this.reportFault(error))
        .finally(() => (round = undefined))
    }
    return setInterval(start, milliseconds).unref()
  }
}

/** A caller that leaves may cancel its request, and one that reads slowly slows the server down. */
function followCaller(call: Call): void {
  call.caller.events = {
    onHangUp: () => onHangUp(call),
    onCongestion: (drained) => pauseUntil(call, drained),
  }
}

/** A call that asks for a task expects no tool's result, and a tool that is not permitted is one that does not exist. */
function takesResult({ isMcpClient }: Caller, { tool, params }: McpRequest, grant: Grant | Refusal): boolean {
  if (!isMcpClient || tool === undefined || params.task?.type === 'object') return false
  return grant instanceof Refusal || grant.permissions.listsTool(tool)
}
