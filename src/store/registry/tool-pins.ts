import type { Database } from '../db/database.ts'

/** A tool's definition as the operator accepted it and as the server last gave it, each in canonical form. */
export interface ToolPin {
  tool: string
  /** Null for a tool that appeared on a pinned server after its tools were accepted. */
  accepted_fp: string | null
  accepted: string | null
  seen_fp: string
  seen: string
}

export type Fingerprints = Pick<ToolPin, 'accepted_fp' | 'seen_fp'>

/** Changes belong in a transaction. */
export class ToolPins {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  of(serverId: string): ToolPin[] {
    const select = this.#db.sql(
      'SELECT tool, accepted_fp, accepted, seen_fp, seen FROM tool_pins WHERE server_id = ? ORDER BY tool',
    )
    return select.all(serverId) as ToolPin[]
  }

  /** Those whose definition is not the accepted one. */
  changed(serverId: string): ToolPin[] {
    const select = this.#db.sql(`
      SELECT tool, accepted_fp, accepted, seen_fp, seen FROM tool_pins
      WHERE server_id = ? AND seen_fp IS NOT accepted_fp ORDER BY tool`)
    return select.all(serverId) as ToolPin[]
  }

  /** The same without the definitions, by tool. */
  fingerprints(serverId: string): Map<string, Fingerprints> {
    const rows = this.#db.sql('SELECT tool, accepted_fp, seen_fp FROM tool_pins WHERE server_id = ?').all(serverId)
    return new Map((rows as ToolPin[]).map((pin) => [pin.tool, pin]))
  }

  save(serverId: string, pin: ToolPin): void {
    this.#db
      .sql('INSERT OR REPLACE INTO tool_pins VALUES (?, ?, ?, ?, ?, ?)')
      .run(serverId, pin.tool, pin.accepted_fp, pin.accepted, pin.seen_fp, pin.seen)
  }
}
