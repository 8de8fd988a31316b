import { Refusal } from '../../policy/refusal.ts'
import type { ApprovalStamp } from '../../receipts/record.ts'
import type { ApprovalTimes } from '../../store/registry/settings.ts'
import type { Store } from '../../store/store.ts'
import { loadAgent } from '../keys/agent.ts'
import type { Channel, Holder } from './channel.ts'
import { Quota } from './quota.ts'
import {
  type ApprovalEvent,
  ApprovalRequest,
  type GatedCall,
  identityOf,
  type Verdict,
  type Waiter,
} from './request.ts'
import { APPROVED_BY_NOBODY, areAgentfiles } from './stamps.ts'
import { saveStanding, standingKey, standingStamp } from './standing.ts'
import type { ApprovalDetail, DecidedApproval, Ruling, StandingApproval, WaitingApproval } from './waiting.ts'

export type { GatedCall }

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

export interface ApprovalOptions extends AgentfileOptions {
  agentfile?: AgentfileOptions
  /** The store or a webhook failed. */
  onFault?: (error: unknown) => void
}

/** The hold ended with no decision. The sentence is for the model. */
export interface Pending {
  pending: string
}

/** A timer set for longer than this fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1
const milliseconds = (seconds: number): number => Math.min(seconds * 1000, MAX_TIMER_MS)

const STOPPING = new Refusal('interrupted', 'The gateway is stopping, so the call did not run; try again later.')
const UNRECORDED = new Refusal(
  'ledger_unavailable',
  'The gateway cannot record an approval just now, so the tool did not run; try again later.',
)

/** Where calls wait for a person. All of it is in this process's memory, so a restart approves nothing. */
export class ApprovalQueue implements Holder {
  readonly #store: Store
  readonly #options: ApprovalOptions
  readonly #quota = new Quota()
  readonly #requests = new Map<string, ApprovalRequest>()
  /** Verdicts that came while no call was held. Each answers one retry. */
  readonly #unclaimed = new Map<string, { verdict: Verdict; from: number; until: number }>()
  readonly #underway = new Set<Promise<unknown>>()
  #channel: Promise<Channel> | undefined
  readonly #closing = new AbortController()

  constructor(store: Store, options: ApprovalOptions = {}) {
    this.#store = store
    this.#options = options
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
      const verdict = this.#claim(identity)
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

  async list(): Promise<WaitingApproval[]> {
    return (await this.#decidable()).map(({ summary }) => summary)
  }

  async show(id: string): Promise<ApprovalDetail | undefined> {
    return (await this.#find(id))?.detail()
  }

  async decide(id: string, ruling: Ruling): Promise<DecidedApproval | 'unrecorded' | undefined> {
    const request = await this.#find(id)
    if (!request?.open) return undefined
    const { summary } = request
    const { decision, decided_by, denial_reason: reason, standing_until } = ruling
    const decided_at = new Date().toISOString()
    const stamp = { id, approved_at: decided_at, approved_by: decided_by }
    const { key_id, key_name, owner_id, server_id, server_name, tool } = summary
    const standing = standing_until && {
      ...stamp,
      key_id,
      key_name,
      owner_id,
      server_id,
      server_name,
      tool,
      expires_at: standing_until,
    }
    const was_held = request.waiters.size > 0
    const event = request.event(decision, { decided_by, reason, standing_until })
    const verdict = decision === 'approved' ? stamp : denied(id, reason)
    const saved = standing ? saveStanding(this.#store, standing) : undefined
    if (!(await this.#track(this.#conclude(request, event, verdict, saved)))) return 'unrecorded'
    if (standing) this.#releaseUnder(standing)
    return { ...summary, ...ruling, decided_at, was_held }
  }

  /** Withdraws whatever waits, and resolves once that is on record. */
  async close(): Promise<void> {
    this.#closing.abort()
    for (const request of this.#requests.values()) this.#withdraw(request, STOPPING)
    await Promise.allSettled(this.#underway)
    const channel = this.#channel
    this.#channel = undefined
    // An entry that stays behind is swept like a dead process's.
    await channel?.then((opened) => opened.close()).catch(() => {})
  }

  #agentfileOptions(isAgentfiles: boolean): AgentfileOptions {
    return isAgentfiles ? (this.#options.agentfile ?? this.#options) : {}
  }

  async #open(request: ApprovalRequest): Promise<void> {
    const { summary } = request
    this.#requests.set(request.identity, request)
    request.expiry = setTimeout(() => this.#track(this.#expire(request)), Date.parse(summary.expires_at) - Date.now())
    try {
      await Promise.all([this.#store.ledger.record(request.event('requested')), this.#listen()])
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

  #listen(): Promise<Channel> {
    this.#channel ??= import('./channel.ts')
      .then(({ openChannel }) => openChannel(this.#store, this))
      .catch((error: unknown) => {
        this.#channel = undefined
        throw error
      })
    return this.#channel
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
        : new Refusal('approval_denied', `Nobody approved this call (${id}) in time, so it did not run; tell the user.`)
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
    if (recorded && request.waiters.size === 0)
      this.#unclaimed.set(request.identity, { verdict, from: Date.now(), until: Date.now() + request.retryMs })
    this.#dismiss(request, recorded ? verdict : UNRECORDED)
    return recorded
  }

  /** The calls that were already waiting need no more than those that come later. */
  #releaseUnder(standing: StandingApproval): void {
    for (const request of this.#requests.values()) {
      if (!request.open || !request.summary.can_stand || standingKey(request.summary) !== standingKey(standing))
        continue
      const event = request.event('approved', { decided_by: standing.approved_by })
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
    return Promise.all([this.#store.ledger.record(event), also]).then(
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

  #claim(identity: string): Verdict | undefined {
    const now = Date.now()
    for (const [other, { from, until }] of this.#unclaimed)
      if (now < from || until <= now) this.#unclaimed.delete(other)
    const kept = this.#unclaimed.get(identity)
    this.#unclaimed.delete(identity)
    return kept?.verdict
  }

  async #find(id: string): Promise<ApprovalRequest | undefined> {
    return (await this.#decidable()).find(({ summary }) => summary.id === id)
  }

  /** Catches up first: timers stand still while a laptop sleeps, and between retries no signal tells of a revocation. */
  async #decidable(): Promise<ApprovalRequest[]> {
    for (const request of this.#requests.values()) {
      const key = await this.#store.keys.byId(request.summary.key_id)
      const refusal = key && (await loadAgent(this.#store, key)).refusal(Date.now())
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

function denied(id: string, reason: string | undefined): Refusal {
  const sentence = `A person denied this call (${id}), so it did not run; do not retry it.`
  return new Refusal('approval_denied', reason ? `${sentence} Their reason: ${reason}` : sentence)
}

function pending({ id, expires_at }: WaitingApproval): Pending {
  return {
    pending:
      `Approval is pending: this call has not run, because a person must approve it first (${id}, open until ` +
      `${expires_at}). Retry the same call with exactly the same arguments to wait for the decision. Retrying is free.`,
  }
}
