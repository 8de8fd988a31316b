import { setTimeout as sleep } from 'node:timers/promises'
import { SETTINGS, SqliteConnection } from './connection.ts'
import { sqliteCode } from './driver.ts'
import { formatVersion } from './migrations.ts'

/** Connects to an existing file. One that is not ours, or is from a newer version, is refused untouched. */
export async function connectSqlite(file: string, name: string = file): Promise<SqliteConnection> {
  for (let tries = 1; ; tries++) {
    let connection: SqliteConnection | undefined
    try {
      connection = new SqliteConnection(file, { name })
      // It lets a prune give space back, and can only be chosen before the first write.
      if (formatVersion(connection) === 0) connection.script('PRAGMA auto_vacuum = INCREMENTAL')
      connection.script(`PRAGMA journal_mode = WAL; ${SETTINGS}`)
      return connection
    } catch (error) {
      connection?.close()
      // Another process locks the whole file for a moment as it opens first or closes last.
      if (sqliteCode((error as Error).cause) !== 'SQLITE_BUSY' || tries === 300) throw error
      await sleep(20 * Math.random())
    }
  }
}
