import type { Result, Statement, Transaction } from '../engine.ts'
import type { Schema, Table } from '../schema.ts'
import { openSqlite, type Prepared, type Sqlite } from './driver.ts'
import { explainSqliteError } from './errors.ts'

/** The operating system caches the file too, and every commit walks SQLite's own cache, so that is kept small. */
export const SETTINGS =
  'PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -2000'

const MAX_PREPARED = 500

/** Lists travel as JSON, for `json_each`. */
const bindable = (parameter: unknown): unknown => (Array.isArray(parameter) ? JSON.stringify(parameter) : parameter)

const lastInserts = new Map<Table, { columns: string[]; onConflict: string; sql: string }>()

/** The text is kept, since building it and looking it up anew would cost more than the insert. */
function insertInto(table: Table, columns: string[], onConflict: string): string {
  const last = lastInserts.get(table)
  const isSame = last?.columns.length === columns.length && last.columns.every((name, index) => name === columns[index])
  if (isSame && last.onConflict === onConflict) return last.sql
  const sql = `INSERT INTO ${table} (${columns}) VALUES (?${',?'.repeat(columns.length - 1)}) ${onConflict}`
  lastInserts.set(table, { columns, onConflict, sql })
  return sql
}

/** One connection to a file. Each statement runs at once, on the calling thread. */
export class SqliteConnection implements Transaction {
  readonly inList = 'IN (SELECT value FROM json_each(?))'
  /** A writer has the whole file. */
  readonly forUpdate = ''
  readonly file: string
  /** What messages call it, which for a copy is the file that it came from. */
  readonly name: string
  readonly #sqlite: Sqlite
  readonly #prepared = new Map<string, Prepared>()

  constructor(file: string, { name = file, readonly = false }: { name?: string; readonly?: boolean } = {}) {
    this.file = file
    this.name = name
    this.#sqlite = this.#explained(() => openSqlite(file, { readonly }))
  }

  rows<Row>(sql: string, ...parameters: unknown[]): Row[] {
    return this.#run(sql, parameters).rows as Row[]
  }

  /** The only column of the first row. */
  value<T>(sql: string, ...parameters: unknown[]): T | undefined {
    const [row] = this.rows<object>(sql, ...parameters)
    return row && Object.values(row)[0]
  }

  script(sql: string): void {
    this.#explained(() => this.#sqlite.exec(sql))
  }

  async execute({ sql, parameters }: Statement): Promise<Result> {
    return this.#run(sql, parameters)
  }

  async all<Row>(sql: string, ...parameters: unknown[]): Promise<Row[]> {
    return this.#run(sql, parameters).rows as Row[]
  }

  defer(sql: string, ...parameters: unknown[]): void {
    this.#run(sql, parameters)
  }

  insertRows<T extends Table>(table: T, rows: Schema[T][], onConflict = ''): void {
    if (!rows[0]) return
    const first = rows[0]
    this.#explained(() => {
      const insert = this.#prepare(insertInto(table, Object.keys(first), onConflict))
      for (const row of rows) insert.run(...Object.values(row))
    })
  }

  /** Starts a write transaction, unless another connection has one. */
  begin(): void {
    this.#prepare('BEGIN IMMEDIATE').run()
  }

  close(): void {
    this.#sqlite.close()
  }

  #run(sql: string, parameters: readonly unknown[]): Result {
    return this.#explained(() => {
      const statement = this.#prepare(sql)
      const values = parameters.map(bindable)
      if (statement.reader ?? !/^\s*(insert|update|delete)(?!.*\breturning\b)/is.test(sql))
        return { rows: statement.all(...values), changes: 0 }
      return { rows: [], changes: statement.run(...values).changes }
    })
  }

  #prepare(sql: string): Prepared {
    let statement = this.#prepared.get(sql)
    if (!statement) {
      if (this.#prepared.size === MAX_PREPARED) this.#prepared.clear()
      statement = this.#sqlite.prepare(sql)
      this.#prepared.set(sql, statement)
    }
    return statement
  }

  #explained<T>(work: () => T): T {
    try {
      return work()
    } catch (error) {
      throw explainSqliteError(error, this.file)
    }
  }
}
