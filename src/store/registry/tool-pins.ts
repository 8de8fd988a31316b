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

const DEFINITIONS = ['tool', 'accepted_fp', 'accepted', 'seen_fp', 'seen'] as const
const REPLACE = `ON CONFLICT (server_id, tool) DO UPDATE
  SET accepted_fp = excluded.accepted_fp, accepted = excluded.accepted, seen_fp = excluded.seen_fp, seen = excluded.seen`

export class ToolPins {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  of(serverId: string): Promise<ToolPin[]> {
    return this.#pinsOf(serverId).select(DEFINITIONS).execute()
  }

  /** Those whose definition is not the accepted one. */
  changed(serverId: string): Promise<ToolPin[]> {
    return this.#pinsOf(serverId).select(DEFINITIONS).whereRef('seen_fp', 'is distinct from', 'accepted_fp').execute()
  }

  /** The same without the definitions, by tool. */
  async fingerprints(serverId: string): Promise<Map<string, Fingerprints>> {
    const pins = await this.#pinsOf(serverId).select(['tool', 'accepted_fp', 'seen_fp']).execute()
    return new Map(pins.map((pin) => [pin.tool, pin]))
  }

  save(serverId: string, pin: ToolPin): Promise<void> {
    return this.saveAll(serverId, [pin])
  }

  /** Of two pins for one tool, the later is kept. */
  saveAll(server_id: string, pins: ToolPin[]): Promise<void> {
    const latest = [...new Map(pins.map((pin) => [pin.tool, pin])).values()]
    const rows = latest.map(({ tool, accepted_fp, accepted, seen_fp, seen }) => ({
      server_id,
      tool,
      accepted_fp,
      accepted,
      seen_fp,
      seen,
    }))
    return this.#db.insertRows('tool_pins', rows, REPLACE)
  }

  #pinsOf(serverId: string) {
    return this.#db.query.selectFrom('tool_pins').where('server_id', '=', serverId).orderBy('tool')
  }
}
