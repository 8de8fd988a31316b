import { Refusal } from '../../policy/refusal.ts'
import type { ApprovalStamp } from '../../receipts/record.ts'
import type { ApprovalTimes } from '../../store/registry/settings.ts'
import type { Store } from '../../store/store.ts'
import { loadAgents } from '../keys/agent.ts'
import { Quota } from './quota.ts'
import { type ApprovalEvent, ApprovalRequest, type GatedCall, identityOf, type Waiter } from './request.ts'
import { APPROVED_BY_NOBODY, areAgentfiles } from './stamps.ts'
import { saveStanding, standingFor, standingKey, standingStamp } from './standing.ts'
import { DECIDE_WAITING, LIST_WAITING, SHOW_WAITING } from './topics.ts'
import {
  denied,
  type Pending,
  pending,
  STOPPING,
  UNRECORDED,
  UnclaimedVerdicts,
  undecided,
  type Verdict,
} from './verdicts.ts'
import type { DecidedApproval, Ruling, StandingApproval, WaitingApproval } from './waiting.ts'

/** What an Agentfile says of its own gates. It has no say over a call that one of the operator's rules holds. */
interface AgentfileOptions {
  /** Replaces the home's times: a person has this long, and the call is held for all of it. */
  decideSeconds?: number
  /** "proceed" lets an undecided call run, with a stamp that says nobody approved it. The default is "deny". */
  onTimeout?: 'deny' | 'proceed'
  /** Called after every time-out, once it is on record and the held call has its verdict. */
  afterTimeout?: (approval: WaitingApproval) => void
  /** Told as well as the home's webhook, in unsigned JSON. They may be private addresses. */
  webhookUrls?: string[]
}

export interface ApprovalOptions {
  agentfile?: AgentfileOptions
  /** The store or a webhook failed. */
  onFault?: (error: unknown) => void
}

/** A timer set for longer than this fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1
const milliseconds = (seconds: number): number => Math.min(seconds * 1000, MAX_TIMER_MS)

/** Where calls wait for a person. All of it is in this process's memory, so a restart approves nothing. */
export class ApprovalQueue {
  readonly #store: Store
  readonly #options: ApprovalOptions
  readonly #quota = new Quota()
  readonly #requests = new Map<string, ApprovalRequest>()
  readonly #unclaimed = new UnclaimedVerdicts()
  readonly #underway = new Set<Promise<unknown>>()
  readonly #stopAnswering: (() => void)[]
  readonly #closing = new AbortController()

  constructor(store: Store, options: ApprovalOptions = {}) {
    this.#store = store
    this.#options = options
    this.#stopAnswering = [
      store.peers.answer(LIST_WAITING, async () => (await this.#decidable()).map(({ summary }) => summary)),
      store.peers.answer(SHOW_WAITING, async ({ id }) => (await this.#find(id))?.detail()),
      store.peers.answer(DECIDE_WAITING, ({ id, ruling }) => this.decide(id, ruling)),
    ]
  }

  async times(): Promise<ApprovalTimes> {
    return this.#store.settings.get('approval_times')
  }

  /** A stamp is for this call alone, and its `approval` record is on disk. */
  async ask(call: GatedCall): Promise<ApprovalStamp | Refusal | Pending> {
    const { times } = call
    const { decideSeconds } = this.#agentfileOptions(areAgentfiles(call.gates))
    const holdUntil = decideSeconds === undefined ? Date.now() + milliseconds(times.hold_seconds) : undefined
    const identity = identityOf(call)
    for (;;) {
      if (call.signal.aborted) return call.signal.reason
      if (this.#closing.signal.aborted) return STOPPING
      const verdict = this.#unclaimed.claim(identity)
      if (verdict) return verdict
      const joined = this.#requests.get(identity)
      const request = joined ?? new ApprovalRequest(call, milliseconds(decideSeconds ?? times.decide_seconds))
      const refusal = this.#quota.refusal(request, this.#requests.values())
      if (refusal) return refusal
      if (!joined) this.#track(this.#open(request))
      const outcome = await this.#hold(request, call.signal, holdUntil)
      if (outcome !== 'unserved') return outcome
    }
  }

  async decide(id: string, ruling: Ruling): Promise<DecidedApproval | 'unrecorded' | undefined> {
    const request = await this.#find(id)
    if (!request?.open) return undefined
    const { summary } = request
    const { decision, decided_by, denial_reason: reason, standing_until } = ruling
    const decided_at = new Date().toISOString()
    const stamp = { id, approved_at: decided_at, approved_by: decided_by }
    const standing = standing_until ? standingFor(summary, stamp, standing_until) : undefined
    const was_held = request.waiters.size > 0
    const event = request.event(decision, { decided_by, reason, standing_until })
    const verdict = decision === 'approved' ? stamp : denied(summary, reason)
    const saved = standing && saveStanding(this.#store, standing)
    if (!(await this.#track(this.#conclude(request, event, verdict, saved)))) return 'unrecorded'
    if (standing) this.#releaseUnder(standing)
    return { ...summary, ...ruling, decided_at, was_held }
  }

  /** Withdraws whatever waits, and resolves once that is on record. */
  async close(): Promise<void> {
    this.#closing.abort()
    for (const request of this.#requests.values()) this.#withdraw(request, STOPPING)
    await Promise.allSettled(this.#underway)
    for (const stop of this.#stopAnswering) stop()
  }

  #agentfileOptions(isAgentfiles: boolean): AgentfileOptions {
    return isAgentfiles ? (this.#options.agentfile ?? {}) : {}
  }

  async #open(request: ApprovalRequest): Promise<void> {
    const { summary } = request
    this.#requests.set(request.identity, request)
    request.expiry = setTimeout(() => this.#track(this.#expire(request)), Date.parse(summary.expires_at) - Date.now())
    const owes = { id: summary.id, event: request.event('withdrawn', { reason: 'The process that held it died.' }) }
    const written = this.#store.ledger.record(request.event('requested'), { owes })
    const opened = (): void => {
      request.opening = undefined
    }
    request.opening = written.then(opened, opened)
    try {
      await Promise.all([written, this.#store.peers.announce()])
    } catch (error) {
      this.#options.onFault?.(error)
      return this.#withdraw(request, UNRECORDED)
    }
    const { announce } = await import('./webhook.ts')
    if (!request.open) return
    const { webhookUrls = [] } = this.#agentfileOptions(request.isAgentfiles)
    const delivery = { stop: this.#closing.signal, isWanted: () => request.open, onFault: this.#options.onFault }
    announce(this.#store, summary, webhookUrls, delivery).catch(this.#options.onFault ?? (() => {}))
  }

  #hold(request: ApprovalRequest, signal: AbortSignal, until?: number): Promise<Verdict | Pending | 'unserved'> {
    return new Promise((resolve) => {
      const leave = (outcome: Parameters<Waiter>[0] | Pending): void => {
        clearTimeout(timer)
        signal.removeEventListener('abort', abort)
        request.waiters.delete(leave)
        resolve(outcome)
      }
      const abort = (): void => {
        leave(signal.reason)
        if (request.waiters.size === 0) this.#withdraw(request, signal.reason)
      }
      const timer = until === undefined ? undefined : setTimeout(leave, until - Date.now(), pending(request.summary))
      signal.addEventListener('abort', abort)
      request.waiters.add(leave)
    })
  }

  async #expire(request: ApprovalRequest): Promise<void> {
    const { id, expires_at } = request.summary
    const { onTimeout, afterTimeout } = this.#agentfileOptions(request.isAgentfiles)
    const verdict =
      onTimeout === 'proceed'
        ? { approved_at: expires_at, approved_by: APPROVED_BY_NOBODY, id }
        : undecided(request.summary)
    await this.#conclude(request, request.event('expired'), verdict)
    afterTimeout?.(request.summary)
  }

  /** Gives the verdict out only once its record is durable. Returns whether it is. */
  async #conclude(
    request: ApprovalRequest,
    event: ApprovalEvent,
    verdict: Verdict,
    also?: Promise<void>,
  ): Promise<boolean> {
    const recorded = await this.#recordClosing(request, event, also)
    // A call that was withdrawn during the write leaves nothing behind for a later one.
    if (this.#requests.get(request.identity) !== request) return recorded
    // A retry that a standing approval covers would leave this verdict unclaimed, to be used after a withdrawal.
    const stands = event.standing_until !== undefined && request.summary.can_stand
    if (recorded && request.waiters.size === 0 && !stands)
      this.#unclaimed.keep(request.identity, verdict, request.retryMs)
    this.#dismiss(request, recorded ? verdict : UNRECORDED)
    return recorded
  }

  /** The calls that were already waiting need no more than those that come later. */
  #releaseUnder(standing: StandingApproval): void {
    for (const request of this.#requests.values()) {
      if (!request.open || !request.summary.can_stand || standingKey(request.summary) !== standingKey(standing))
        continue
      const event = request.event('approved', { decided_by: standing.approved_by, standing_until: standing.expires_at })
      this.#track(this.#conclude(request, event, standingStamp(standing)))
    }
  }

  #withdraw(request: ApprovalRequest, refusal: Refusal): void {
    if (request.open) this.#track(this.#recordClosing(request, request.event('withdrawn')))
    this.#quota.noteWithdrawn(request.rootId, refusal)
    this.#dismiss(request, refusal)
  }

  #recordClosing(request: ApprovalRequest, event: ApprovalEvent, also?: Promise<void>): Promise<boolean> {
    request.open = false
    clearTimeout(request.expiry)
    const write = (): Promise<void> => this.#store.ledger.record(event, { settles: request.summary.id })
    // At once if it can be, so that it comes before the record of the call's refusal.
    const written = request.opening?.then(write) ?? write()
    return Promise.all([written, also]).then(
      () => true,
      (error: unknown) => {
        this.#options.onFault?.(error)
        return false
      },
    )
  }

  /** A refusal goes to every held call, a stamp to the first alone. */
  #dismiss(request: ApprovalRequest, verdict: Verdict): void {
    if (this.#requests.get(request.identity) === request) this.#requests.delete(request.identity)
    for (const [place, waiter] of [...request.waiters].entries()) {
      waiter(place === 0 || verdict instanceof Refusal ? verdict : 'unserved')
    }
  }

  async #find(id: string): Promise<ApprovalRequest | undefined> {
    return (await this.#decidable()).find(({ summary }) => summary.id === id)
  }

  /** Catches up first: timers stand still while a laptop sleeps, and between retries no signal tells of a revocation. */
  async #decidable(): Promise<ApprovalRequest[]> {
    const requests = [...this.#requests.values()]
    if (requests.length === 0) return []
    // Nobody is shown a request that is not yet on record.
    await Promise.all(requests.map(({ opening }) => opening))
    const keys = await this.#store.keys.byIds(requests.map(({ summary }) => summary.key_id))
    const agents = new Map((await loadAgents(this.#store, [...keys.values()])).map((agent) => [agent.key.id, agent]))
    for (const request of requests) {
      const refusal = agents.get(request.summary.key_id)?.refusal(Date.now())
      if (!request.open) continue
      if (refusal) this.#withdraw(request, refusal)
      else if (Date.parse(request.summary.expires_at) <= Date.now()) this.#track(this.#expire(request))
    }
    return [...this.#requests.values()].filter(({ open }) => open)
  }

  #track<T>(work: Promise<T>): Promise<T> {
    const done = (): boolean => this.#underway.delete(work)
    this.#underway.add(work)
    work.then(done, done)
    return work
  }
}
