import { Problem } from '../../../problem.ts'
import {
  type BatchWork,
  type Connection,
  type Engine,
  type Result,
  SELECT_REVISION,
  type Statement,
  type Transaction,
} from '../engine.ts'
import { FORMAT } from '../tables.ts'
import type { SqliteConnection } from './connection.ts'
import { LoopbackLink } from './link.ts'
import { FileLiveness } from './liveness.ts'
import { formatVersion, migrate } from './migrations.ts'
import { Readers, type Reads } from './readers.ts'
import { SqliteWriter } from './writer.ts'

const QUICK_SYNC_MS = 0.4

/** A file that the processes of one machine share. Short statements run on the calling thread. */
export class SqliteEngine implements Engine {
  readonly kind = 'sqlite'
  readonly name: string
  readonly liveness: FileLiveness
  readonly link: LoopbackLink = new LoopbackLink()
  readonly writer: SqliteWriter
  /** Where long reads go, once a gateway has given them a thread. */
  slowReads: Reads | undefined
  readonly readers: Readers
  #snapshots = 0
  #revision: number | undefined

  constructor(connection: SqliteConnection, locksFolder: string) {
    this.name = connection.name
    this.liveness = new FileLiveness(locksFolder)
    this.writer = new SqliteWriter(connection, QUICK_SYNC_MS)
    this.readers = new Readers(connection.file)
  }

  get syncMs(): number {
    return this.writer.syncMs
  }

  async format(): Promise<number> {
    return formatVersion(this.writer.connection)
  }

  migrate(): Promise<void> {
    return this.change(async () => {
      // An older gateway would go on taking calls that it could no longer record.
      const format = await this.format()
      if (format > 0 && format < FORMAT && (await this.liveness.list()).length > 0) {
        const cause = `An older sablegw is still running on ${this.name}, which this one must upgrade`
        throw new Problem('conflict', `${cause}; stop its "serve" and "run" first.`)
      }
      migrate(this.writer.connection)
    })
  }

  async execute(statement: Statement): Promise<Result> {
    return this.#committed().execute(statement)
  }

  async all<Row>(sql: string, ...parameters: unknown[]): Promise<Row[]> {
    return this.#committed().rows(sql, ...parameters)
  }

  executeSlow(statement: Statement): Promise<Result> {
    return this.slowReads?.read(statement, 0) ?? this.execute(statement)
  }

  change<T>(work: (tx: Transaction) => Promise<T>): Promise<T> {
    return this.writer.transaction(work).finally(() => this.#forgetRevision())
  }

  batch<T>(work: BatchWork<T>): Promise<T> {
    return this.writer.transaction(work, true)
  }

  async snapshot<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    const [reads, snapshot] = [this.slowReads ?? this.readers, ++this.#snapshots]
    const execute = (statement: Statement): Promise<Result> => reads.read(statement, snapshot)
    const all = async <Row>(sql: string, ...parameters: unknown[]) => (await execute({ sql, parameters })).rows as Row[]
    try {
      return await work({ execute, all })
    } finally {
      await reads.endSnapshot(snapshot)
    }
  }

  /** Read once in a turn of the event loop: the requests of a turn had all arrived before that read. */
  revision(): number {
    if (this.#revision === undefined) {
      this.#revision = this.#committed().value<number>(SELECT_REVISION) as number
      setImmediate(() => this.#forgetRevision())
    }
    return this.#revision
  }

  async freshRevision(): Promise<number> {
    return this.revision()
  }

  async rereadRevision(): Promise<void> {
    this.#forgetRevision()
  }

  sync(): Promise<void> {
    return this.writer.sync()
  }

  scrub(): Promise<boolean> {
    return this.writer.scrub()
  }

  async close(): Promise<void> {
    this.link.close()
    this.readers.close()
    this.writer.close()
    this.liveness.leave()
  }

  #committed(): SqliteConnection {
    return this.writer.isWriting ? this.readers.connection() : this.writer.connection
  }

  #forgetRevision(): void {
    this.#revision = undefined
  }
}
