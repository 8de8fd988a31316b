import { emptyMeter, type Meter, resetBreaker } from '../../policy/spending.ts'
import { among, type Database } from '../db/database.ts'
import { lockChain } from './chain-heads.ts'
import { LockedMeters } from './locked-meters.ts'

/** Reading this many is a long read. */
const MANY = 500

/** What each key, mandate and person has used. */
export class Meters {
  readonly #db: Database
  readonly #nodeId: string

  constructor(db: Database, nodeId: string) {
    this.#db = db
    this.#nodeId = nodeId
  }

  async read(accountId: string): Promise<Meter> {
    return (await this.readMany([accountId]))[0] as Meter
  }

  /** The meters of these accounts, in the same order. */
  async readMany(accountIds: string[]): Promise<Meter[]> {
    const select = this.#db[accountIds.length < MANY ? 'query' : 'slow'].selectFrom('meters').selectAll()
    const rows = await select.where(among(this.#db, 'account_id', accountIds)).execute()
    const stored = new Map(rows.map(({ account_id, meter }) => [account_id, meter]))
    return accountIds.map((id) => (stored.has(id) ? JSON.parse(stored.get(id) as string) : emptyMeter()))
  }

  /** Changes a meter in place, while no call can charge it. */
  update(accountId: string, change: (meter: Meter) => void): Promise<void> {
    return this.#db.write(async (_, transaction) => {
      // Calls lock their chain before their meters, and this change will need the chain for its record.
      await lockChain(transaction, this.#nodeId)
      const meters = new LockedMeters()
      await meters.load(transaction, [accountId])
      change(meters.get(accountId))
      meters.save(transaction)
    })
  }

  resetBreaker(accountId: string): Promise<void> {
    return this.update(accountId, resetBreaker)
  }
}
