import { emptyMeter, type Meter } from '../../policy/spending.ts'
import type { Transaction } from '../db/engine.ts'
import type { Schema } from '../db/schema.ts'

const EMPTY = JSON.stringify(emptyMeter())
const REPLACE = 'ON CONFLICT (account_id) DO UPDATE SET meter = excluded.meter'

interface Entry {
  meter: Meter
  /** The text that the store has. */
  stored: string
}

/** Meters that no other transaction can charge. Each is written once, however many calls touched it. */
export class LockedMeters {
  readonly #entries = new Map<string, Entry>()
  readonly #touched = new Set<string>()

  readonly #haveRows: Set<string>

  /** `haveRows` remembers the accounts whose meters are known to be stored. */
  constructor(haveRows: Set<string> = new Set()) {
    this.#haveRows = haveRows
  }

  get size(): number {
    return this.#entries.size
  }

  /** Every node takes its locks in one order, so none waits for another that waits for it. */
  async load(tx: Transaction, accountIds: Iterable<string>): Promise<void> {
    const missing = [...accountIds].filter((id) => !this.#entries.has(id)).sort()
    if (missing.length === 0) return
    // Only a row that exists can be locked.
    const blanks = missing.filter((id) => !this.#haveRows.has(id)).map((account_id) => ({ account_id, meter: EMPTY }))
    if (tx.forUpdate) tx.insertRows('meters', blanks, 'ON CONFLICT DO NOTHING')
    const select = `SELECT * FROM meters WHERE account_id ${tx.inList} ORDER BY account_id ${tx.forUpdate}`
    const found = new Map(
      (await tx.all<Schema['meters']>(select, missing)).map(({ account_id, meter }) => [account_id, meter]),
    )
    for (const id of missing) {
      const stored = found.get(id) ?? EMPTY
      // A blank one may yet be rolled back.
      if (stored !== EMPTY) this.#haveRows.add(id)
      this.#entries.set(id, { meter: JSON.parse(stored), stored })
    }
  }

  /** The meter itself, of an account that was loaded. */
  get(accountId: string): Meter {
    this.#touched.add(accountId)
    return (this.#entries.get(accountId) as Entry).meter
  }

  save(tx: Transaction): void {
    const changed: Schema['meters'][] = []
    for (const account_id of this.#touched) {
      const entry = this.#entries.get(account_id) as Entry
      const meter = JSON.stringify(entry.meter)
      if (meter !== entry.stored) changed.push({ account_id, meter })
      entry.stored = meter
    }
    this.#touched.clear()
    tx.insertRows('meters', changed, REPLACE)
  }
}
