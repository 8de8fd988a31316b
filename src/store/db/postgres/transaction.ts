import type { Result, Statement, Transaction } from '../engine.ts'
import type { Schema, Table } from '../schema.ts'
import type { PostgresConnection } from './client.ts'
import { rowsAsJson } from './values.ts'

/** A deferred statement that fails is reported at the commit. */
const ignore = (): void => {}

class PostgresTransaction implements Transaction {
  readonly inList = '= ANY(?)'
  readonly forUpdate = 'FOR UPDATE'
  readonly #connection: PostgresConnection

  constructor(connection: PostgresConnection) {
    this.#connection = connection
  }

  execute(statement: Statement): Promise<Result> {
    return this.#connection.execute(statement)
  }

  all<Row>(sql: string, ...parameters: unknown[]): Promise<Row[]> {
    return this.#connection.all(sql, ...parameters)
  }

  defer(sql: string, ...parameters: unknown[]): void {
    this.#connection.all(sql, ...parameters).catch(ignore)
  }

  insertRows<T extends Table>(table: T, rows: Schema[T][], onConflict = ''): void {
    if (rows.length === 0) return
    const insert = `INSERT INTO ${table} SELECT * FROM json_populate_recordset(NULL::${table}, ?) ${onConflict}`
    this.#connection.sendJson(insert, rowsAsJson(rows)).catch(ignore)
  }
}

/** The beginning travels with the first statements, and the commit with the last. */
export async function inTransaction<T>(
  connection: PostgresConnection,
  begin: string,
  work: (tx: Transaction) => Promise<T>,
): Promise<T> {
  connection.send({ text: begin }).catch(ignore)
  try {
    const result = await work(new PostgresTransaction(connection))
    await connection.send({ text: 'COMMIT' })
    // PostgreSQL answers the commit of a failed transaction by rolling back, without an error.
    if (connection.failure) throw connection.failure
    return result
  } catch (error) {
    if (!connection.failure) await connection.send({ text: 'ROLLBACK' }).catch(ignore)
    throw error
  }
}
