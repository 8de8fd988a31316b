/** What a group commit is made of. All of it is plain JSON, since it may cross to another thread. */
import type { Refusal } from '../../policy/refusal.ts'
import type { Account } from '../../policy/spending.ts'
import type { CallStatus, Fingerprint, LedgerEvent, ReceiptExtras } from '../../receipts/record.ts'
import type { Statement } from '../db/engine.ts'
import type { Reached } from './chain.ts'
import type { Charge, Hold, Placed } from './holds.ts'
import type { RuleSet } from './rule-sets.ts'

export interface Settlement {
  status: CallStatus
  /** Whether the upstream may have received the call. */
  delivered: boolean
  result: Fingerprint | undefined
  latencyMs: number
  /** The token that may carry this call on, when it answered `input_required`. */
  continuation?: string
  /** What the server's meters made the call cost, where that is more than its price. */
  cost?: number
  extras?: ReceiptExtras
}

/** A call costs its price, or more if it is metered, unless it ended in `error`. */
export const costOf = ({ price }: Charge, status: CallStatus, metered: number = price): number =>
  status === 'error' ? 0 : Math.max(price, metered)

/** For a record that must be followed by another, even if its process dies first. */
export interface Owing {
  /** The record to append if this process dies before it `settles` this id. */
  owes?: { id: string; event: LedgerEvent }
  settles?: string
}

export interface HoldWrite {
  kind: 'hold'
  call: Charge
  accounts: Account[]
  /** Its id, once it is known to be stored. */
  ruleSet: RuleSet | number
  revision: number
  continues: string | undefined
}

export interface SettleWrite {
  kind: 'settle'
  hold: Hold
  settlement: Settlement
}

export interface RecordWrite extends Owing {
  kind: 'record'
  event: LedgerEvent
  /** The rules that the record names, to be kept so that it can be explained. */
  ruleSet?: RuleSet
  /** Set by recovery, so that of two processes that try, one appends it. */
  ifOwed?: true
}

export type Write = HoldWrite | SettleWrite | RecordWrite | { kind: 'statements'; statements: Statement[] }

export interface Outcomes {
  /** A refusal loses its class on the way between threads. */
  hold: Placed | Refusal | 'stale'
  /** The receipt. Null for a read, and for a hold that was already gone. */
  settle: string | null
  record: null
  statements: null
}

export interface Batch {
  writes: Write[]
  nodeId: string
  processId: string
  /** Where its holds go. */
  firstRow: number
  /** How far the node's chain is known to have reached. */
  knownSeq: number
}

export interface Committed {
  reached: Reached
  /** One for each write. */
  outcomes: Outcomes[keyof Outcomes][]
}
