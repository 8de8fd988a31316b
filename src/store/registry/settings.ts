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
  /** When a backup was last restored, in milliseconds. */
  restored_at: number
}

const DEFAULTS: Values = {
  paused: null,
  public_url: 'http://127.0.0.1:8787',
  approval_times: { hold_seconds: 30, decide_seconds: 300, retry_seconds: 300 },
  restored_at: 0,
}

export class Settings {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  async get<Name extends keyof Values>(name: Name): Promise<Values[Name]> {
    const row = await this.#db.query.selectFrom('settings').select('value').where('name', '=', name).executeTakeFirst()
    return row ? JSON.parse(row.value) : DEFAULTS[name]
  }

  set<Name extends keyof Values>(name: Name, value: Values[Name]): Promise<void> {
    const row = { name, value: JSON.stringify(value) }
    return this.#db.insertRows('settings', [row], 'ON CONFLICT (name) DO UPDATE SET value = excluded.value')
  }
}
