import { Refusal } from '../../policy/refusal.ts'
import { type Account, type Meter, refuseCall } from '../../policy/spending.ts'
import type { LedgerEvent } from '../../receipts/record.ts'
import type { Database } from '../db/database.ts'
import type { Engine } from '../db/engine.ts'
import type { Presence } from '../peers/presence.ts'
import { type Continuation, findContinuation } from './continuations.ts'
import { type Charge, type Hold, listHolds } from './holds.ts'
import type { LedgerWriter } from './ledger-writer.ts'
import type { Meters } from './meters.ts'
import type { RuleSet } from './rule-sets.ts'
import { SignedReceipt } from './signed-receipt.ts'
import type { Owing, RecordWrite, Settlement } from './writes.ts'

export { costOf, type Settlement } from './writes.ts'

export interface HoldRequest {
  call: Charge
  accounts: Account[]
  ruleSet: RuleSet
  /** The revision of the rules that the call was decided under. */
  revision: number
  /** The token of the continuation that makes this call free. */
  continues: string | undefined
}

interface Shared {
  engine: Engine
  writer: LedgerWriter
  presence: Presence
}

const CUT_SHORT: Settlement = { status: 'interrupted', delivered: true, result: undefined, latencyMs: 0 }

/**
 * Holds prices and settles them into signed records. A promise of this class resolves once its write is on disk. Those
 * writes are never part of a change.
 */
export class Ledger {
  /** The single-use rights to carry on a call that answered `input_required`. */
  readonly continuations = {
    find: (token: string, now: number): Promise<Continuation | undefined> =>
      findContinuation(this.#db.connection, token, now),
    /** Deletes those that expire by a time, or all. */
    clear: async (by: number = Number.MAX_SAFE_INTEGER): Promise<void> => {
      await this.#db.query.deleteFrom('continuations').where('expires_at', '<=', by).execute()
    },
  }
  readonly #db: Database
  readonly #meters: Meters
  readonly #shared: Shared
  readonly #ruleSetIds = new WeakMap<RuleSet, number>()
  readonly #recordedRuleSets = new WeakSet<RuleSet>()

  constructor(db: Database, meters: Meters, shared: Shared) {
    this.#db = db
    this.#meters = meters
    this.#shared = shared
  }

  /** Whether a hold would be refused now. It binds nothing. */
  async preview(accounts: Account[], price: number): Promise<Refusal | undefined> {
    const meters = await this.#meters.readMany(accounts.map(({ id }) => id))
    const now = Date.now()
    return accounts.map((account, index) => refuseCall(account, meters[index] as Meter, price, now)).find(Boolean)
  }

  /** "stale" means that the rules or the continuation changed since the decision, which must be made again. */
  async hold({ call, accounts, ruleSet, revision, continues }: HoldRequest): Promise<Hold | Refusal | 'stale'> {
    const { engine, writer, presence } = this.#shared
    if (!presence.hasEntered) await presence.enter()
    const stored = this.#ruleSetIds.get(ruleSet)
    const outcome = await writer.group.write({
      kind: 'hold',
      call,
      accounts,
      ruleSet: stored ?? ruleSet,
      revision,
      continues,
    })
    if (outcome === 'stale') return engine.rereadRevision().then(() => outcome)
    if ('code' in outcome) return Object.assign(new Refusal(outcome.code, outcome.message), outcome)
    const { ruleSetId, leg, at, row, slot } = outcome
    if (stored === undefined) this.#ruleSetIds.set(ruleSet, ruleSetId)
    return { call, accountIds: accounts.map(({ id }) => id), ruleSetId, leg, at, row, slot }
  }

  /** Gives a call's receipt; a read has none. After a failure it keeps trying in the background. */
  async settle(hold: Hold, settlement: Settlement): Promise<SignedReceipt | undefined> {
    const text = await this.#shared.writer.settle(hold, settlement)
    return text === null ? undefined : new SignedReceipt(text)
  }

  async record(event: LedgerEvent, { ruleSet, ...owing }: Owing & Pick<RecordWrite, 'ruleSet'> = {}): Promise<void> {
    if (owing.owes) await this.#shared.presence.enter()
    const unsaved = ruleSet && !this.#recordedRuleSets.has(ruleSet) ? ruleSet : undefined
    await this.#shared.writer.group.write({ kind: 'record', event, ruleSet: unsaved, ...owing })
    if (unsaved) this.#recordedRuleSets.add(unsaved)
  }

  /** The calls in flight, in every process. */
  openHolds(): Promise<Hold[]> {
    return listHolds(this.#db.connection)
  }

  /**
   * Settles the calls of dead processes as interrupted, since their upstreams may have run them, and appends the records
   * that they still owed.
   */
  async recover(): Promise<void> {
    const { writer, presence } = this.#shared
    const { connection, query } = this.#db
    const owners = 'SELECT process_id FROM holds UNION SELECT process_id FROM owed_records'
    const others = (await connection.all<{ process_id: string }>(owners)).filter(
      ({ process_id }) => process_id !== presence.id,
    )
    const alive = others.length > 0 ? await presence.others() : []
    for (const { process_id } of others) {
      if (alive.includes(process_id)) continue
      const holds = await listHolds(connection, process_id)
      const owed = await query.selectFrom('owed_records').selectAll().where('process_id', '=', process_id).execute()
      await Promise.all([
        ...holds.map((hold) => writer.group.write({ kind: 'settle', hold, settlement: CUT_SHORT })),
        ...owed.map(({ id, event }) =>
          writer.group.write({ kind: 'record', event: JSON.parse(event), settles: id, ifOwed: true }),
        ),
      ])
    }
  }
}
