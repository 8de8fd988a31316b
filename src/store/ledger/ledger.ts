import type { Refusal } from '../../policy/refusal.ts'
import { type Account, charge, refund, refuseCall, tripBreaker } from '../../policy/spending.ts'
import type { CallStatus, Fingerprint, LedgerEvent } from '../../receipts/record.ts'
import type { Database } from '../db/database.ts'
import { GroupCommit } from '../db/group-commit.ts'
import type { Presence } from '../db/presence.ts'
import type { Chain, SignedReceipt } from './chain.ts'
import { Continuations } from './continuations.ts'
import { type Charge, type Hold, Holds } from './holds.ts'
import type { Meters } from './meters.ts'
import { type RuleSet, RuleSets } from './rule-sets.ts'

const RETRY_MS = 500

export interface HoldRequest {
  call: Charge
  accounts: Account[]
  ruleSet: RuleSet
  /** The revision of the rules that the call was decided under. */
  revision: number
  /** The token of the continuation that makes this call free. */
  continues: string | undefined
}

export interface Settlement {
  status: CallStatus
  /** Whether the upstream may have received the call. */
  delivered: boolean
  result: Fingerprint | undefined
  latencyMs: number
  /** The token that may carry this call on, when it answered `input_required`. */
  continuation?: string
}

/** A call costs its price unless it ended in `error`. */
export const costOf = ({ price }: Charge, status: CallStatus): number => (status === 'error' ? 0 : price)

const NEVER_SENT: Settlement = { status: 'error', delivered: false, result: undefined, latencyMs: 0 }
const CUT_SHORT: Settlement = { status: 'interrupted', delivered: true, result: undefined, latencyMs: 0 }

/** Holds prices and settles them into signed records. A promise of this class resolves once its write is on disk. */
export class Ledger {
  readonly continuations: Continuations
  readonly #db: Database
  readonly #chain: Chain
  readonly #meters: Meters
  readonly #presence: Presence
  readonly #ruleSets: RuleSets
  readonly #holds: Holds
  readonly #group: GroupCommit
  #revision: number | undefined
  #closed = false

  constructor(db: Database, chain: Chain, meters: Meters, presence: Presence) {
    this.#db = db
    this.#chain = chain
    this.#meters = meters
    this.#presence = presence
    this.#ruleSets = new RuleSets(db)
    this.#holds = new Holds(db)
    this.#group = new GroupCommit(db)
    this.continuations = new Continuations(db)
    const forget = (): void => {
      this.#revision = undefined
    }
    db.register({ forget, flush: forget })
  }

  /** Whether a hold would be refused now. It binds nothing. */
  preview(accounts: Account[], price: number): Refusal | undefined {
    const now = Date.now()
    return accounts.map((account) => refuseCall(account, this.#meters.read(account.id), price, now)).find(Boolean)
  }

  /** "stale" means that the rules or the continuation changed since the decision, which must be made again. */
  hold(request: HoldRequest): Promise<Hold | Refusal | 'stale'> {
    const processId = this.#presence.enter()
    let written: Hold | undefined
    return this.#group.write(
      (now) => {
        const outcome = this.#takePrice(request, now)
        if (outcome === 'stale' || !('call' in outcome)) return outcome
        this.#holds.add(outcome, processId)
        written = outcome
        return outcome
      },
      // The commit may have gone through and only its sync failed.
      () => written && this.#settleEventually(written, NEVER_SENT),
    )
  }

  /** Gives a call's receipt; a read has none. After a failure it keeps trying in the background. */
  settle(hold: Hold, settlement: Settlement): Promise<SignedReceipt | undefined> {
    return this.#group.write(
      (now) => this.#close(hold, settlement, now),
      () => this.#settleEventually(hold, settlement),
    )
  }

  record(event: LedgerEvent): Promise<void> {
    return this.#group.write((now) => this.#chain.append(event, now))
  }

  /** Joins a small write to the next group commit. `work` must not throw. */
  alongside<T>(work: () => T): Promise<T> {
    return this.#group.write(work)
  }

  /** The calls in flight, in every process. */
  openHolds(): Hold[] {
    return this.#holds.list()
  }

  /** Settles the calls of dead processes as interrupted, since their upstreams may have run them. */
  async recover(): Promise<void> {
    for (const processId of this.#holds.owners()) {
      if (this.#presence.isAlive(processId)) continue
      await this.#group.write((now) => {
        for (const hold of this.#holds.list(processId)) this.#close(hold, CUT_SHORT, now)
      })
    }
  }

  stopRetrying(): void {
    this.#closed = true
  }

  #takePrice({ call, accounts, ruleSet, revision, continues }: HoldRequest, now: number): Hold | Refusal | 'stale' {
    this.#revision ??= this.#db.value<number>('SELECT n FROM revision')
    if (revision !== this.#revision) return 'stale'
    const continued = continues === undefined ? undefined : this.continuations.find(continues, now)
    if (continues !== undefined && !continued) return 'stale'
    for (const rule of [refuseCall, tripBreaker]) {
      for (const account of accounts) {
        const refusal = rule(account, this.#meters.edit(account.id), call.price, now)
        if (refusal) return refusal
      }
    }
    for (const account of accounts) charge(account, this.#meters.edit(account.id), call.price, now)
    if (continued) this.continuations.spend(continued)
    const accountIds = accounts.map(({ id }) => id)
    return {
      call,
      accountIds,
      ruleSetId: this.#ruleSets.idOf(ruleSet),
      leg: continued?.leg ?? 0,
      at: now,
      row: 0,
      slot: 0,
    }
  }

  /** Does nothing if the hold is gone, so a retry can never settle twice. */
  #close(hold: Hold, settlement: Settlement, now: number): SignedReceipt | undefined {
    const { call } = hold
    const { status, result, continuation } = settlement
    if (!this.#holds.remove(hold)) return undefined
    const ending = {
      status,
      cost_micro_usd: costOf(call, status),
      latency_ms: settlement.latencyMs,
      result_fp: result?.fp ?? null,
      result_len: result?.len ?? 0,
    }
    if (call.kind === 'mcp_read') {
      const { kind, request_id, key_id, server_id } = call
      const { cost_micro_usd: _free, ...outcome } = ending
      const subjects = { request_id, key_id, server_id, run_id: call.run_id ?? undefined }
      this.#chain.append({ kind, ...subjects, method: call.tool, params_fp: call.args_fp, ...outcome }, now)
      return undefined
    }
    if (status === 'error')
      for (const id of hold.accountIds) refund(this.#meters.edit(id), call.price, hold.at, settlement.delivered)
    if (continuation) this.continuations.grant(continuation, hold.leg + 1, call.approval, now)
    return this.#chain.appendCall(call, hold.ruleSetId, ending, now)
  }

  /** If this process ends first, recovery settles the hold. */
  #settleEventually(hold: Hold, settlement: Settlement): void {
    setTimeout(() => this.#closed || this.settle(hold, settlement).catch(() => {}), RETRY_MS).unref()
  }
}
