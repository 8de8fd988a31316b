/** All that differs between SQLite and PostgreSQL. The rest of the store is written once, against these. */
import type { Schema, Table } from './schema.ts'

export type EngineKind = 'sqlite' | 'postgres'

/** SQL as Kysely compiled it for one engine. */
export interface Statement {
  sql: string
  parameters: readonly unknown[]
}

export interface Result {
  rows: unknown[]
  changes: number
}

export interface Connection {
  execute(statement: Statement): Promise<Result>
  /** For fixed SQL that suits both engines, with `?` for each parameter. It is prepared once. */
  all<Row>(sql: string, ...parameters: unknown[]): Promise<Row[]>
}

/** Statements run in the order given, and those given together share one round trip. */
export interface Transaction extends Connection {
  /** Follows a column, and takes an array for its one parameter. */
  readonly inList: string
  /** Ends a select whose rows nobody else may change before the commit. */
  readonly forUpdate: string
  /** A write whose result is not needed. If it fails, so does the transaction. */
  defer(sql: string, ...parameters: unknown[]): void
  /** Deferred too. The rows must all have the same members, in the same order. */
  insertRows<T extends Table>(table: T, rows: Schema[T][], onConflict?: string): void
}

/** `isUndisturbed` says that the last batch was committed, and that nothing else has been since. */
export type BatchWork<T> = (tx: Transaction, isUndisturbed: boolean) => Promise<T>

/** Tells which processes on the store are alive, by locks that end with their holders. */
export interface Liveness {
  enter(processId: string): Promise<void>
  isAlive(processId: string): Promise<boolean>
  list(): Promise<string[]>
}

export interface LinkAddress {
  id: string
  port?: number
}

/** Carries one request to another process, and its reply back. The bytes are sealed already. */
export interface Link {
  listen(processId: string, reply: (request: Buffer) => Promise<Buffer>): Promise<LinkAddress>
  send(to: LinkAddress, request: Buffer, signal: AbortSignal): Promise<Buffer>
}

/** As a connection, it reads what is committed. It fails only with a `Problem`, unless the SQL itself is wrong. */
export interface Engine extends Connection {
  readonly kind: EngineKind
  /** What messages call it. */
  readonly name: string
  readonly liveness: Liveness
  readonly link: Link
  /** How long the disk last took to make a commit durable, where commits can overlap that wait. */
  readonly syncMs: number
  /** 0 for a store with no tables yet. Throws unless this version of the program can use it. */
  format(): Promise<number>
  /** Makes the tables, or brings them to this version's format. */
  migrate(): Promise<void>
  /** For a read that may take long. */
  executeSlow(statement: Statement): Promise<Result>
  /** A durable transaction that no other change overlaps, in any process. */
  change<T>(work: (tx: Transaction) => Promise<T>): Promise<T>
  /** A durable transaction that locks only the rows that it asks for, where the engine can. It may be run again. */
  batch<T>(work: BatchWork<T>): Promise<T>
  /** Reads one moment of the store. */
  snapshot<T>(work: (connection: Connection) => Promise<T>): Promise<T>
  revision(): number
  freshRevision(): Promise<number>
  /** For when the revision is known to have moved. */
  rereadRevision(): Promise<void>
  /** Makes all that is committed durable, whichever process wrote it. */
  sync(): Promise<void>
  /** Wipes old copies of deleted rows, as far as the engine lets us. False if readers kept it from finishing. */
  scrub(): Promise<boolean>
  close(): Promise<void>
}

export const SELECT_REVISION = 'SELECT n FROM revision'

export const MAX_REQUEST_BYTES: number = 64 << 10
export const MAX_REPLY_BYTES: number = 64 << 20
/** How long a process has to answer another. */
export const REPLY_PATIENCE_MS = 10_000
