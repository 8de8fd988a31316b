import type { Database } from '../db/database.ts'

export interface ApprovalTimes {
  /** How long a call's request is held open. */
  hold_seconds: number
  /** How long a person has to decide. */
  decide_seconds: number
  /** How long an approval waits for the call's retry. */
  retry_seconds: number
}

interface Values {
  paused: { at: string; by: string } | null
  /** Where `serve` last ran. */
  public_url: string
  approval_times: ApprovalTimes
  /** The last `seq` that a prune removed. */
  pruned_through: number
}

const DEFAULTS: Values = {
  paused: null,
  public_url: 'http://127.0.0.1:8787',
  approval_times: { hold_seconds: 30, decide_seconds: 300, retry_seconds: 300 },
  pruned_through: 0,
}

/** Changes belong in a transaction. */
export class Settings {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  get<Name extends keyof Values>(name: Name): Values[Name] {
    const text = this.#db.value<string>('SELECT value FROM settings WHERE name = ?', name)
    return text === undefined ? DEFAULTS[name] : JSON.parse(text)
  }

  set<Name extends keyof Values>(name: Name, value: Values[Name]): void {
    this.#db.sql('INSERT OR REPLACE INTO settings VALUES (?, ?)').run(name, JSON.stringify(value))
  }
}
