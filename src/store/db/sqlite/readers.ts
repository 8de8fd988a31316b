import type { Result, Statement } from '../engine.ts'
import { SqliteConnection } from './connection.ts'

/** Reads that see only what is committed, on this thread or another. */
export interface Reads {
  /** Those with the same `snapshot`, a number above 0, see the same moment. */
  read(statement: Statement, snapshot: number): Promise<Result>
  endSnapshot(snapshot: number): Promise<void>
}

/** Read-only connections to a file: one for each snapshot, and one for all other reads. */
export class Readers implements Reads {
  readonly #file: string
  readonly #connections = new Map<number, SqliteConnection>()

  constructor(file: string) {
    this.#file = file
  }

  connection(snapshot = 0): SqliteConnection {
    let connection = this.#connections.get(snapshot)
    if (!connection) {
      connection = new SqliteConnection(this.#file, { readonly: true })
      this.#connections.set(snapshot, connection)
      connection.script(`PRAGMA temp_store = MEMORY; PRAGMA cache_size = -2000; ${snapshot ? 'BEGIN' : ''}`)
    }
    return connection
  }

  async read(statement: Statement, snapshot: number): Promise<Result> {
    return this.connection(snapshot).execute(statement)
  }

  async endSnapshot(snapshot: number): Promise<void> {
    this.#connections.get(snapshot)?.close()
    this.#connections.delete(snapshot)
  }

  close(): void {
    for (const snapshot of this.#connections.keys()) void this.endSnapshot(snapshot)
  }
}
