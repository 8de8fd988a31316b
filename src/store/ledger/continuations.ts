import { HOUR_MS } from '../../policy/periods.ts'
import type { Database } from '../db/database.ts'

/** One price buys this many further rounds of `input_required`. The round after them is a new call. */
const MAX_FREE_LEGS = 16

export interface Continuation {
  rowid: number
  leg: number
  approval: string | null
}

/** The single-use rights to carry on a call that answered `input_required`. Changes belong in a transaction. */
export class Continuations {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  find(token: string, now: number): Continuation | undefined {
    const select = this.#db.sql('SELECT rowid, leg, approval FROM continuations WHERE token = ? AND expires_at > ?')
    return select.get(token, now) as Continuation | undefined
  }

  spend({ rowid }: Continuation): void {
    this.#db.sql('DELETE FROM continuations WHERE rowid = ?').run(rowid)
  }

  clear(): void {
    this.#db.sql('DELETE FROM continuations').run()
  }

  grant(token: string, leg: number, approval: string | null, now: number): void {
    this.#db.sql('DELETE FROM continuations WHERE expires_at <= ?').run(now)
    if (leg > MAX_FREE_LEGS) return
    this.#db.sql('INSERT INTO continuations VALUES (?, ?, ?, ?)').run(token, leg, approval, now + HOUR_MS)
  }
}
