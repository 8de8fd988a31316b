import type { Database } from '../db/database.ts'

/** The rules in force for one key on one server. */
export interface RuleSet {
  sha256: string
  /** A receipt's `policy` member, in canonical form. */
  policy: string
  /** The canonical text that `sha256` hashes. */
  rules: string
}

/** Keeps each set of rules that a call was made under, so that a receipt can be explained after they change. */
export class RuleSets {
  readonly #db: Database
  #ids = new WeakMap<RuleSet, number>()

  constructor(db: Database) {
    this.#db = db
    db.register({ forget: () => (this.#ids = new WeakMap()) })
  }

  /** Must run inside a transaction. */
  idOf(ruleSet: RuleSet): number {
    const { sha256, policy, rules } = ruleSet
    const id =
      this.#ids.get(ruleSet) ??
      this.#db.value<number>('SELECT id FROM rule_sets WHERE sha256 = ?', sha256) ??
      this.#db.sql('INSERT INTO rule_sets (sha256, policy, rules) VALUES (?, ?, ?)').run(sha256, policy, rules)
        .lastInsertRowid
    this.#ids.set(ruleSet, id)
    return id
  }
}
