/** Notices a store that was deleted, or replaced by an older copy, by the mark of its chain's head. */
import { statSync } from 'node:fs'
import { pathToFileURL } from 'node:url'
import { Problem } from '../problem.ts'
import { IDS_PER_CHAIN } from './db/schema.ts'
import { openSqlite, type Sqlite, sqliteCode } from './db/sqlite/driver.ts'
import { headMarkFile, type Mark, type Origin } from './head-mark.ts'
import type { Home } from './home.ts'
import { SELECT_HEAD, wentBack } from './ledger/chain-heads.ts'
import type { Store } from './store.ts'

export function storeIsGone(home: Home, name: string, { seq }: Mark): Problem {
  const cause = `The store ${name} is gone, though its ledger had reached record ${seq}`
  const remedy = `put it back or run "sablegw restore" with a backup. To start afresh, delete ${headMarkFile(home)}`
  return new Problem('unavailable', `${cause}; ${remedy}.`)
}

/** The mark must have been read before the store. Returns what the next mark says. */
export async function refuseOlderCopy(store: Store, mark: Mark | undefined): Promise<{ origin: Origin; seq: number }> {
  const { db, nodeId, home } = store
  const [[first], restored_at, [head]] = await Promise.all([
    store.signers.list(),
    store.settings.get('restored_at'),
    db.connection.all<{ id: number }>(SELECT_HEAD, nodeId, nodeId),
  ])
  const found = { origin: { first_signer: first?.signer as string, restored_at }, seq: (head?.id ?? 0) % IDS_PER_CHAIN }
  if (!mark || restored_at > mark.restored_at) return found
  if (mark.first_signer !== first?.signer) {
    const remedy = `put that one back or run "sablegw restore". To go on with this one, delete ${headMarkFile(home)}`
    throw new Problem('unavailable', `The store ${db.name} is not the one that this home last used; ${remedy}.`)
  }
  if (restored_at < mark.restored_at) throw wentBack(db.name, 'it is from before the last restore')
  if (found.seq < mark.seq)
    throw wentBack(db.name, `its ledger ends at record ${found.seq}, but once reached ${mark.seq}`)
  return found
}

/**
 * An older file under a newer log ends at the right record, and lacks pages in between. So the file is read alone,
 * before SQLite has the chance to write the log into it.
 */
export function refuseOlderFileUnderLog({ storeFile }: Home, mark: Mark | undefined): void {
  if (!mark?.in_file || !statSync(`${storeFile}-wal`, { throwIfNoEntry: false })?.size) return
  // Twice, since another process may be writing the file at this instant.
  if (lacksRecord(storeFile, mark) && lacksRecord(storeFile, mark))
    throw wentBack(storeFile, `it lacks record ${mark.in_file}, which its -wal file follows from`)
}

function lacksRecord(file: string, { node_id, in_file }: Mark): boolean {
  let sqlite: Sqlite | undefined
  try {
    sqlite = openSqlite(file, { readonly: true, uri: `${pathToFileURL(file)}?immutable=1` })
    const from = `(SELECT id * ${IDS_PER_CHAIN} FROM chains WHERE node_id = ?)`
    const select = `SELECT 1 FROM records WHERE id >= ${from} + ? AND id < ${from} + ${IDS_PER_CHAIN} LIMIT 1`
    return sqlite.prepare(select).get(node_id, in_file, node_id) === undefined
  } catch (error) {
    // An older format lacks the table. A checkpoint that was cut short reads as damage, which the log mends.
    return sqliteCode(error) === 'SQLITE_ERROR'
  } finally {
    sqlite?.close()
  }
}
