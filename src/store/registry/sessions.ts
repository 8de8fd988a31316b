import { nodeCrypto } from '../../receipts/node-crypto.ts'
import type { Database } from '../db/database.ts'
import type { Key } from './entities.ts'

/** Clients often leave without a DELETE. Past this, the oldest session is forgotten and its client starts again. */
const MAX_SESSIONS_PER_ROOT = 10_000

const rowId = (key: Key, serverId: string, sessionId: string): string =>
  nodeCrypto.sha256(`${key.id}|${serverId}|${sessionId}`)

/** Which key opened which MCP session. Only a hash is kept, since a session id lets its holder in. */
export class Sessions {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  belongsTo(key: Key, serverId: string, sessionId: string): boolean {
    return this.#db.value('SELECT 1 FROM sessions WHERE id = ?', rowId(key, serverId, sessionId)) !== undefined
  }

  async open(key: Key, serverId: string, sessionId: string): Promise<void> {
    await this.#db.joinOrWrite(() => {
      this.#db.sql('INSERT OR REPLACE INTO sessions VALUES (?, ?)').run(rowId(key, serverId, sessionId), key.root_id)
      const surplus = `SELECT rowid FROM sessions WHERE root_id = ? ORDER BY rowid DESC LIMIT -1 OFFSET ${MAX_SESSIONS_PER_ROOT}`
      this.#db.sql(`DELETE FROM sessions WHERE rowid IN (${surplus})`).run(key.root_id)
    })
  }

  async close(key: Key, serverId: string, sessionId: string): Promise<void> {
    await this.#db.joinOrWrite(() =>
      this.#db.sql('DELETE FROM sessions WHERE id = ?').run(rowId(key, serverId, sessionId)),
    )
  }
}
