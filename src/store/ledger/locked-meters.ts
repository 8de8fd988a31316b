import { emptyMeter, type Meter } from '../../policy/spending.ts'
import type { Transaction } from '../db/engine.ts'
import type { Schema } from '../db/schema.ts'

const EMPTY = JSON.stringify(emptyMeter())
const REPLACE = 'ON CONFLICT (account_id) DO UPDATE SET meter = excluded.meter'

/** Meters that no other transaction can charge. Each is written once, however many calls touched it. */
export class LockedMeters {
  readonly #meters: Map<string, { meter: Meter; stored: string }>

  constructor(rows: Schema['meters'][]) {
    this.#meters = new Map(
      rows.map(({ account_id, meter }) => [account_id, { meter: JSON.parse(meter), stored: meter }]),
    )
  }

  /** Every node takes its locks in one order, so none waits for another that waits for it. */
  static async load(tx: Transaction, accountIds: string[]): Promise<LockedMeters> {
    if (accountIds.length === 0) return new LockedMeters([])
    // Only a row that exists can be locked.
    const blanks = tx.forUpdate ? accountIds.toSorted().map((account_id) => ({ account_id, meter: EMPTY })) : []
    tx.insertRows('meters', blanks, 'ON CONFLICT DO NOTHING')
    const select = `SELECT * FROM meters WHERE account_id ${tx.inList} ORDER BY account_id ${tx.forUpdate}`
    return new LockedMeters(await tx.all(select, accountIds))
  }

  /** The meter itself, of an account that was loaded. */
  get(accountId: string): Meter {
    const entry = this.#meters.get(accountId) ?? { meter: emptyMeter(), stored: EMPTY }
    this.#meters.set(accountId, entry)
    return entry.meter
  }

  save(tx: Transaction): void {
    const changed: Schema['meters'][] = []
    for (const [account_id, { meter, stored }] of this.#meters) {
      const text = JSON.stringify(meter)
      if (text !== stored) changed.push({ account_id, meter: text })
    }
    tx.insertRows('meters', changed, REPLACE)
  }
}
