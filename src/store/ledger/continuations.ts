import { HOUR_MS } from '../../policy/periods.ts'
import type { Connection, Transaction } from '../db/engine.ts'
import type { Schema } from '../db/schema.ts'
import { newRowId } from '../ids.ts'

/** One price buys this many further rounds of `input_required`. The round after them is a new call. */
const MAX_FREE_LEGS = 16

/** The single-use right to carry on a call that answered `input_required`. */
export type Continuation = Schema['continuations']

export async function findContinuation(
  connection: Connection,
  token: string,
  now: number,
): Promise<Continuation | undefined> {
  const select = 'SELECT * FROM continuations WHERE token = ? AND expires_at > ? ORDER BY leg DESC'
  return (await connection.all<Continuation>(select, token, now))[0]
}

/** The continuations that a batch may spend. A token names its key, whose meter's lock covers them. */
export class BatchContinuations {
  readonly #tx: Transaction
  readonly #unspent: Set<Continuation>

  constructor(tx: Transaction, unspent: Continuation[]) {
    this.#tx = tx
    this.#unspent = new Set(unspent)
  }

  static async load(tx: Transaction, tokens: string[]): Promise<BatchContinuations> {
    if (tokens.length === 0) return new BatchContinuations(tx, [])
    const select = `SELECT * FROM continuations WHERE token ${tx.inList} ORDER BY leg DESC`
    return new BatchContinuations(tx, await tx.all(select, tokens))
  }

  find(token: string, now: number): Continuation | undefined {
    return [...this.#unspent].find((right) => right.token === token && right.expires_at > now)
  }

  spend(right: Continuation): void {
    this.#unspent.delete(right)
    this.#tx.defer('DELETE FROM continuations WHERE id = ?', right.id)
  }

  grant(token: string, leg: number, approval: string | null, now: number): void {
    if (leg > MAX_FREE_LEGS) return
    this.#tx.insertRows('continuations', [{ id: newRowId(), token, leg, approval, expires_at: now + HOUR_MS }])
  }
}
