import type { Database } from '../db/database.ts'
import type { Schema } from '../db/schema.ts'
import { lockChain } from './chain-heads.ts'

/** The ledger has one chain of records for each node. */
export class Chains {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  list(): Promise<Schema['chains'][]> {
    return this.#db.query.selectFrom('chains').selectAll().orderBy('id').execute()
  }

  /** Inside a change. No node appends to the chain until that ends. */
  lock(nodeId: string): Promise<Schema['chains']> {
    return this.#db.write((_, transaction) => lockChain(transaction, nodeId))
  }
}
