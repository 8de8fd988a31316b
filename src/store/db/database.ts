import {
  type CompiledQuery,
  DummyDriver,
  Kysely,
  PostgresAdapter,
  PostgresQueryCompiler,
  type QueryResult,
  type RawBuilder,
  SqliteAdapter,
  SqliteQueryCompiler,
  sql,
} from 'kysely'
import type { Connection, Engine, EngineKind, Result, Transaction } from './engine.ts'
import type { Schema, Table } from './schema.ts'

const WRITES = ['InsertQueryNode', 'UpdateQueryNode', 'DeleteQueryNode']

/** What a `Database` is bound to until that ends. After that it reads and writes as any other. */
interface Scope {
  connection?: Connection
  transaction?: Transaction
  afterCommit: (() => unknown)[]
}

/** Queries for either engine, inside a transaction or outside one. */
export class Database {
  readonly engine: EngineKind
  /** What messages call it. */
  readonly name: string
  readonly #engine: Engine
  readonly #scope: Scope
  #query: Kysely<Schema> | undefined
  #slow: Kysely<Schema> | undefined

  constructor(engine: Engine, scope: Scope = { afterCommit: [] }) {
    this.engine = engine.kind
    this.name = engine.name
    this.#engine = engine
    this.#scope = scope
  }

  /** For short reads, and for writes. Outside a transaction each write is a durable one by itself. */
  get query(): Kysely<Schema> {
    this.#query ??= kyselyOver(this.engine, (compiled) =>
      WRITES.includes(compiled.query.kind)
        ? this.write((tx) => tx.connection.execute(compiled))
        : this.connection.execute(compiled),
    )
    return this.#query
  }

  /** For reads that may take long, which a gateway makes on another thread. */
  get slow(): Kysely<Schema> {
    this.#slow ??= kyselyOver(
      this.engine,
      (compiled) => this.#scope.connection?.execute(compiled) ?? this.#engine.executeSlow(compiled),
    )
    return this.#slow
  }

  get connection(): Connection {
    return this.#scope.connection ?? this.#engine
  }

  get isWriting(): boolean {
    return this.#scope.transaction !== undefined
  }

  /** Runs `work` in a transaction, or joins the one that this is bound to. If `work` throws, nothing is written. */
  async write<T>(work: (tx: Database, transaction: Transaction) => Promise<T>): Promise<T> {
    if (this.#scope.transaction) return work(this, this.#scope.transaction)
    const scope: Scope = { afterCommit: [] }
    const result = await this.#engine.change((transaction) => {
      scope.connection = scope.transaction = transaction
      return this.#within(scope, (tx) => work(tx, transaction))
    })
    for (const step of scope.afterCommit) await step()
    return result
  }

  /** Inside a transaction. The step runs once that is durable, and must not throw. */
  afterCommit(step: () => unknown): void {
    this.#scope.afterCommit.push(step)
  }

  /** Every read of `work` sees the same moment. */
  snapshot<T>(work: (tx: Database) => Promise<T>): Promise<T> {
    if (this.#scope.connection) return work(this)
    return this.#engine.snapshot((connection) => this.#within({ connection, afterCommit: [] }, work))
  }

  insertRows<T extends Table>(table: T, rows: Schema[T][], onConflict?: string): Promise<void> {
    return this.write(async (_, transaction) => transaction.insertRows(table, rows, onConflict))
  }

  sync(): Promise<void> {
    return this.#engine.sync()
  }

  scrub(): Promise<boolean> {
    return this.#engine.scrub()
  }

  async #within<T>(scope: Scope, work: (tx: Database) => Promise<T>): Promise<T> {
    try {
      return await work(new Database(this.#engine, scope))
    } finally {
      scope.connection = scope.transaction = undefined
    }
  }
}

/** `IN`, for a list of any length. */
export function among(db: Database, column: string, values: readonly (string | number)[]): RawBuilder<boolean> {
  const [name, list] = [sql.ref(column), sql.val(values)]
  return db.engine === 'sqlite' ? sql`${name} IN (SELECT value FROM json_each(${list}))` : sql`${name} = ANY(${list})`
}

/** As a range, which an index can serve. Both engines order text by its bytes. */
export const startsWith = (column: string, prefix: string): RawBuilder<boolean> =>
  sql`${sql.ref(column)} BETWEEN ${prefix} AND ${`${prefix}\u{10ffff}`}`

/** Kysely only writes the SQL. Connections and transactions are the engine's. */
function kyselyOver(engine: EngineKind, execute: (compiled: CompiledQuery) => Promise<Result>): Kysely<Schema> {
  const unused = (): never => {
    throw new Error('The store does not offer this.')
  }
  const connection = {
    async executeQuery<Row>(compiled: CompiledQuery): Promise<QueryResult<Row>> {
      const { rows, changes } = await execute(compiled)
      return { rows: rows as Row[], numAffectedRows: BigInt(changes) }
    },
    streamQuery: unused,
  }
  const driver = Object.assign(new DummyDriver(), {
    acquireConnection: async () => connection,
    beginTransaction: unused,
  })
  return new Kysely({
    dialect: {
      createDriver: () => driver,
      createAdapter: () => (engine === 'sqlite' ? new SqliteAdapter() : new PostgresAdapter()),
      createQueryCompiler: () => (engine === 'sqlite' ? new SqliteQueryCompiler() : new PostgresQueryCompiler()),
      createIntrospector: unused,
    },
  })
}
