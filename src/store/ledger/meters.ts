import { emptyMeter, type Meter, resetBreaker } from '../../policy/spending.ts'
import type { Database } from '../db/database.ts'

const MAX_CACHED = 20_000

/** Each account's meter. A transaction writes a meter once, however many of its calls touched it. */
export class Meters {
  readonly #db: Database
  readonly #cached = new Map<string, Meter>()
  readonly #changed = new Set<string>()

  constructor(db: Database) {
    this.#db = db
    db.register({ forget: () => this.#forget(), flush: () => this.#flush() })
  }

  /** A copy of what is stored now. */
  read(accountId: string): Meter {
    const text = this.#db.value<string>('SELECT meter FROM meters WHERE account_id = ?', accountId)
    return text === undefined ? emptyMeter() : JSON.parse(text)
  }

  /** The meters of these accounts, in the same order. */
  async readMany(accountIds: string[]): Promise<Meter[]> {
    return accountIds.map((id) => this.read(id))
  }

  /** Changes a meter in place, while no call can charge it. */
  async update(accountId: string, change: (meter: Meter) => void): Promise<void> {
    await this.#db.joinOrWrite(() => change(this.edit(accountId)))
  }

  resetBreaker(accountId: string): Promise<void> {
    return this.update(accountId, resetBreaker)
  }

  /** The meter itself, inside a transaction. Changes to it are stored at the commit. */
  edit(accountId: string): Meter {
    let meter = this.#cached.get(accountId)
    if (!meter) {
      meter = this.read(accountId)
      this.#cached.set(accountId, meter)
    }
    this.#changed.add(accountId)
    return meter
  }

  #forget(): void {
    this.#cached.clear()
    this.#changed.clear()
  }

  #flush(): void {
    const upsert = this.#db.sql('INSERT INTO meters VALUES (?, ?) ON CONFLICT DO UPDATE SET meter = excluded.meter')
    for (const accountId of this.#changed) upsert.run(accountId, JSON.stringify(this.#cached.get(accountId)))
    this.#changed.clear()
    if (this.#cached.size > MAX_CACHED) this.#cached.clear()
  }
}
