import { nodeCrypto } from '../../receipts/node-crypto.ts'
import type { Database } from '../db/database.ts'
import type { GroupCommit } from '../ledger/group-commit.ts'
import type { Key } from './entities.ts'

/** Clients often leave without a DELETE. Past this, the oldest session is forgotten and its client starts again. */
const MAX_SESSIONS_PER_ROOT = 10_000

const rowId = (key: Key, serverId: string, sessionId: string): string =>
  nodeCrypto.sha256(`${key.id}|${serverId}|${sessionId}`)

/** Which key opened which MCP session. Only a hash is kept, since a session id lets its holder in. */
export class Sessions {
  readonly #db: Database
  readonly #group: GroupCommit

  constructor(db: Database, group: GroupCommit) {
    this.#db = db
    this.#group = group
  }

  async belongsTo(key: Key, serverId: string, sessionId: string): Promise<boolean> {
    const select = this.#db.query
      .selectFrom('sessions')
      .select('id')
      .where('id', '=', rowId(key, serverId, sessionId))
    return (await select.executeTakeFirst()) !== undefined
  }

  open(key: Key, serverId: string, sessionId: string): Promise<void> {
    const { query } = this.#db
    const [{ root_id }, opened_at] = [key, Date.now()]
    const insert = query
      .insertInto('sessions')
      .values({ id: rowId(key, serverId, sessionId), root_id, opened_at })
      .onConflict((conflict) => conflict.column('id').doUpdateSet({ opened_at }))
    const ofRoot = query.selectFrom('sessions').where('root_id', '=', root_id)
    const oldestKept = ofRoot
      .select('opened_at')
      .orderBy('opened_at', 'desc')
      .limit(1)
      .offset(MAX_SESSIONS_PER_ROOT - 1)
    const trim = query.deleteFrom('sessions').where('root_id', '=', root_id).where('opened_at', '<', oldestKept)
    return this.#group.alongside(this.#db, [insert.compile(), trim.compile()])
  }

  close(key: Key, serverId: string, sessionId: string): Promise<void> {
    const remove = this.#db.query.deleteFrom('sessions').where('id', '=', rowId(key, serverId, sessionId))
    return this.#group.alongside(this.#db, [remove.compile()])
  }
}
