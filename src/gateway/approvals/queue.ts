import { Refusal } from '../../policy/refusal.ts'
import type { ApprovalStamp } from '../../receipts/record.ts'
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
import type { ApprovalDetail, DecidedApproval, Decision, WaitingApproval } from './waiting.ts'

export type { GatedCall }

export interface ApprovalOptions {
  /** Replaces the home's times: a person has this long, and the call is held for all of it. */
  decideSeconds?: number
  /** "proceed" lets an undecided call run, with a stamp that says nobody approved it. The default is "deny". */
  onTimeout?: 'deny' | 'proceed'
  /** Called after every time-out, once it is on record and the held call has its verdict. */
  afterTimeout?: (approval: WaitingApproval) => void
  /** Told as well as the home's webhook, in unsigned JSON. They may be private addresses. */
  webhookUrls?: string[]
  /** The store or a webhook failed. */
  onFault?: (error: unknown) => void
}

/** The hold ended with no decision. The sentence is for the model. */
export interface Pending {
  pending: string
}

const APPROVED_BY_NOBODY = 'nobody (timed out)'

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
  readonly #unclaimed = new Map<string, { verdict: Verdict; until: number }>()
  readonly #underway = new Set<Promise<unknown>>()
  #channel: Promise<Channel> | undefined
  readonly #closing = new AbortController()

  constructor(store: Store, options: ApprovalOptions = {}) {
    this.#store = store
    this.#options = options
  }

  /** A stamp is for this call alone, and its `approval` record is on disk. */
  async ask(call: GatedCall): Promise<ApprovalStamp | Refusal | Pending> {
    const { decideSeconds } = this.#options
    const times = this.#store.settings.get('approval_times')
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

  async decide(id: string, decision: Decision, actor: string): Promise<DecidedApproval | 'unrecorded' | undefined> {
    const request = await this.#find(id)
    if (!request?.open) return undefined
    const decided_at = new Date().toISOString()
    const verdict =
      decision === 'approved'
        ? { approved_at: decided_at, approved_by: actor, id }
        : new Refusal('approval_denied', `A person denied this call (${id}), so it did not run; do not retry it.`)
    const recorded = await this.#track(this.#conclude(request, request.event(decision, actor), verdict))
    return recorded ? { ...request.summary, decision, decided_by: actor, decided_at } : 'unrecorded'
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
    const { signal } = this.#closing
    for (const delivery of announce(this.#store, summary, this.#options.webhookUrls ?? [], signal)) {
      delivery.catch((error: unknown) => signal.aborted || this.#options.onFault?.(error))
    }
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
    const verdict =
      this.#options.onTimeout === 'proceed'
        ? { approved_at: expires_at, approved_by: APPROVED_BY_NOBODY, id }
        : new Refusal('approval_denied', `Nobody approved this call (${id}) in time, so it did not run; tell the user.`)
    await this.#conclude(request, request.event('expired'), verdict)
    this.#options.afterTimeout?.(request.summary)
  }

  /** Gives the verdict out only once its record is durable. Returns whether it is. */
  async #conclude(request: ApprovalRequest, event: ApprovalEvent, verdict: Verdict): Promise<boolean> {
    const keepMs = milliseconds(this.#store.settings.get('approval_times').retry_seconds)
    const recorded = await this.#recordClosing(request, event)
    // A call that was withdrawn during the write leaves nothing behind for a later one.
    if (this.#requests.get(request.identity) !== request) return recorded
    if (recorded && request.waiters.size === 0)
      this.#unclaimed.set(request.identity, { verdict, until: Date.now() + keepMs })
    this.#dismiss(request, recorded ? verdict : UNRECORDED)
    return recorded
  }

  #withdraw(request: ApprovalRequest, refusal: Refusal): void {
    if (request.open) this.#track(this.#recordClosing(request, request.event('withdrawn')))
    this.#quota.noteWithdrawn(request.rootId, refusal)
    this.#dismiss(request, refusal)
  }

  #recordClosing(request: ApprovalRequest, event: ApprovalEvent): Promise<boolean> {
    request.open = false
    clearTimeout(request.expiry)
    return this.#store.ledger.record(event).then(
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
    for (const [other, { until }] of this.#unclaimed) if (until <= now) this.#unclaimed.delete(other)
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

function pending({ id, expires_at }: WaitingApproval): Pending {
  return {
    pending:
      `Approval is pending: this call has not run, because a person must approve it first (${id}, open until ` +
      `${expires_at}). Retry the same call with exactly the same arguments to wait for the decision. Retrying is free.`,
  }
}
