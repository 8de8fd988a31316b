import { SELECT_REVISION, type Statement, type Transaction } from '../db/engine.ts'
import { applyWrite, type Loaded } from './apply-write.ts'
import type { ChainHeads } from './chain-heads.ts'
import { BatchContinuations } from './continuations.ts'
import { LockedHolds } from './holds.ts'
import { LockedMeters } from './locked-meters.ts'
import { type RuleSet, saveRuleSets } from './rule-sets.ts'
import { type Batch, type Committed, costOf, type SettleWrite, type Write } from './writes.ts'

const MAX_KEPT_METERS = 20_000

/** Commits batches in two round trips each: one locks and reads, and one stores what was decided. */
export class Batches {
  readonly #heads: ChainHeads
  readonly #haveMeters = new Set<string>()
  /** What the last batch left, which need not be read again while nobody else writes. */
  #last: Loaded | undefined

  constructor(heads: ChainHeads) {
    this.#heads = heads
  }

  async commit(batch: Batch, tx: Transaction, isUndisturbed: boolean): Promise<Committed> {
    const needs = needsOf(batch.writes)
    const loaded = await this.#load(tx, batch, needs, isUndisturbed ? this.#last : undefined)
    const outcomes = batch.writes.map((write) => applyWrite(loaded, write))
    loaded.holds.save(tx, batch.processId)
    loaded.meters.save(tx)
    this.#last = needs.statements.length === 0 && loaded.meters.size < MAX_KEPT_METERS ? loaded : undefined
    if (this.#haveMeters.size > MAX_KEPT_METERS) this.#haveMeters.clear()
    return { reached: loaded.chain.save(tx), outcomes }
  }

  async #load(tx: Transaction, batch: Batch, needs: Needs, last: Loaded | undefined): Promise<Loaded> {
    const { processId } = batch
    const holds = last?.holds ?? new LockedHolds()
    const meters = last?.meters ?? new LockedMeters(this.#haveMeters)
    // Locks are taken in this order. The meters, which other nodes wait for, come last.
    const [chain, , ruleSetIds, owed, , , continuations, revision] = await Promise.all([
      last?.chain ?? this.#heads.open(tx, batch.nodeId, batch.knownSeq),
      needs.statements.length > 0 && Promise.all(needs.statements.map((statement) => tx.execute(statement))),
      saveRuleSets(tx, needs.ruleSets),
      forgetOwed(tx, needs.settled),
      holds.load(tx, batch.firstRow, needs.rows),
      meters.load(tx, needs.accountIds),
      BatchContinuations.load(tx, needs.tokens),
      last?.revision ?? tx.all<{ n: number }>(SELECT_REVISION).then(([row]) => row?.n as number),
    ])
    return { tx, processId, chain, ruleSetIds, holds, meters, continuations, owed, revision, now: Date.now() }
  }
}

/** Returns those of the ids that were still owed. */
async function forgetOwed(tx: Transaction, ids: string[]): Promise<Set<string>> {
  if (ids.length === 0) return new Set()
  const deleted = await tx.all<{ id: string }>(`DELETE FROM owed_records WHERE id ${tx.inList} RETURNING id`, ids)
  return new Set(deleted.map(({ id }) => id))
}

/** What a batch must run, store or read before it can be decided. */
interface Needs {
  statements: Statement[]
  ruleSets: RuleSet[]
  rows: Set<number>
  accountIds: Set<string>
  tokens: string[]
  settled: string[]
}

function needsOf(writes: Write[]): Needs {
  const needs: Needs = { statements: [], ruleSets: [], rows: new Set(), accountIds: new Set(), tokens: [], settled: [] }
  for (const write of writes) {
    if (write.kind === 'hold') {
      for (const { id } of write.accounts) needs.accountIds.add(id)
      if (typeof write.ruleSet !== 'number') needs.ruleSets.push(write.ruleSet)
      if (write.continues !== undefined) needs.tokens.push(write.continues)
    } else if (write.kind === 'settle') {
      needs.rows.add(write.hold.row)
      if (changesMeters(write)) for (const id of write.hold.accountIds) needs.accountIds.add(id)
    } else if (write.kind === 'record') {
      if (write.ruleSet) needs.ruleSets.push(write.ruleSet)
      if (write.settles !== undefined) needs.settled.push(write.settles)
    } else needs.statements.push(...write.statements)
  }
  return needs
}

const changesMeters = ({ hold: { call }, settlement: { status, cost } }: SettleWrite): boolean =>
  status === 'error' || call.flow !== undefined || costOf(call, status, cost) !== call.price
