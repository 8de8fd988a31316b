import { setImmediate as nextTurn } from 'node:timers/promises'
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
import { ANSWER_MS } from './client.ts'
import { DEADLOCK, LOCK_TIMEOUT, postgresCode } from './errors.ts'
import { NotifyLink } from './link.ts'
import { PostgresLiveness } from './liveness.ts'
import { formatVersion, migrate, REVISION_CHANNEL } from './migrations.ts'
import { Pool } from './pool.ts'
import { Session } from './session.ts'
import { inTransaction } from './transaction.ts'
import { readDatabaseUrl } from './url.ts'

/** A receipt is durable before it is handed out, whatever the server's default. A stricter default stays. */
const WRITING = `SET lock_timeout = '6s';
  SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`
/**
 * A node that freezes inside a batch is cut off before others give up on its locks. A batch's statements all have an
 * index, and their plans are kept, so none may be made for a table that is still small.
 */
const BATCHES = `${WRITING}; SET idle_in_transaction_session_timeout = '4s'; SET enable_seqscan = off;
  SET plan_cache_mode = force_generic_plan`

const BEGIN = 'BEGIN ISOLATION LEVEL READ COMMITTED'
/** Changes take turns on the one row of `revision`, which calls only read. */
const TAKE_TURN = `${SELECT_REVISION} FOR UPDATE`
const BEGIN_SNAPSHOT = 'BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY'

const LOCK_HOLDER = `
  SELECT application_name AS name, pid FROM pg_stat_activity
  WHERE datname = current_database() AND backend_xid IS NOT NULL AND wait_event_type IS DISTINCT FROM 'Lock'
  ORDER BY xact_start LIMIT 1`

/** A database that any number of nodes share. It does all the distributed work: locks, liveness and notification. */
export class PostgresEngine implements Engine {
  readonly kind = 'postgres'
  readonly name: string
  readonly liveness: PostgresLiveness
  readonly link: NotifyLink
  /** A commit keeps its locks until it is durable. */
  readonly syncMs = 0
  readonly #reads: Pool
  readonly #slowReads: Pool
  readonly #changes: Pool
  readonly #batches: Pool
  readonly #session: Session
  #revision = 0
  #lastRead: Promise<unknown> = Promise.resolve()
  #nextRead: Promise<number> | undefined
  #listening: Promise<void> | undefined

  constructor(url: string) {
    const address = readDatabaseUrl(url)
    this.name = address.name
    this.#reads = new Pool(address, { size: 4, limitMs: ANSWER_MS })
    this.#slowReads = new Pool(address, { size: 3 })
    this.#changes = new Pool(address, { size: 2, settings: WRITING })
    this.#batches = new Pool(address, { size: 1, settings: BATCHES, limitMs: ANSWER_MS })
    this.#session = new Session(address)
    this.liveness = new PostgresLiveness(this, this.#session, {
      onBeat: () => this.#followRevision(),
      // These have no time limit, and the system would wait a quarter of an hour for a host that has vanished.
      onUnreachable: () => {
        for (const pool of [this.#changes, this.#slowReads]) pool.cut()
      },
    })
    this.link = new NotifyLink(this, this.#session)
  }

  format(): Promise<number> {
    return formatVersion(this, this.name)
  }

  migrate(): Promise<void> {
    return this.#changes.use((connection) => migrate(connection, this.name))
  }

  execute(statement: Statement): Promise<Result> {
    return this.#reads.use((connection) => connection.execute(statement))
  }

  all<Row>(sql: string, ...parameters: unknown[]): Promise<Row[]> {
    return this.#reads.use((connection) => connection.all<Row>(sql, ...parameters))
  }

  executeSlow(statement: Statement): Promise<Result> {
    return this.#slowReads.use((connection) => connection.execute(statement))
  }

  async change<T>(work: (tx: Transaction) => Promise<T>): Promise<T> {
    // The work may read files and clocks too, so it does not start before its turn.
    const result = await this.#write(this.#changes, (tx) => tx.all(TAKE_TURN).then(() => work(tx)))
    await this.freshRevision().catch(() => {})
    return result
  }

  batch<T>(work: BatchWork<T>): Promise<T> {
    const attempt = (): Promise<T> => this.#write(this.#batches, (tx) => work(tx, false))
    return attempt().catch((error: unknown) => (postgresCode(error) === DEADLOCK ? attempt() : Promise.reject(error)))
  }

  snapshot<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    return this.#slowReads.use((connection) => inTransaction(connection, BEGIN_SNAPSHOT, work))
  }

  revision(): number {
    return this.#revision
  }

  /**
   * One read is under way at a time. It may have begun too early for those who ask meanwhile, so they share the next,
   * with all others of that turn of the event loop.
   */
  freshRevision(): Promise<number> {
    this.#nextRead ??= this.#lastRead.then(async () => {
      await nextTurn()
      this.#lastRead = (this.#nextRead as Promise<number>).catch(() => {})
      this.#nextRead = undefined
      const [row] = await this.all<{ n: number }>(SELECT_REVISION)
      this.#revision = row?.n as number
      return this.#revision
    })
    return this.#nextRead
  }

  async rereadRevision(): Promise<void> {
    await this.freshRevision()
  }

  /** PostgreSQL shows nobody a commit before it is durable. */
  async sync(): Promise<void> {}

  /** Old rows go with PostgreSQL's own vacuum and log retention. */
  async scrub(): Promise<boolean> {
    return true
  }

  async close(): Promise<void> {
    await this.liveness.leave()
    await Promise.all(
      [this.#session, this.#reads, this.#slowReads, this.#changes, this.#batches].map((each) => each.close()),
    )
  }

  /** A notification can be lost with a connection, so the revision is also read with each heartbeat. */
  async #followRevision(): Promise<void> {
    this.#listening ??= this.#session.listen(REVISION_CHANNEL, () => void this.freshRevision().catch(() => {}))
    await this.#listening.catch(() => {})
    await this.freshRevision()
  }

  async #write<T>(pool: Pool, work: (tx: Transaction) => Promise<T>): Promise<T> {
    try {
      return await pool.use((connection) => inTransaction(connection, BEGIN, work))
    } catch (error) {
      if (postgresCode(error) !== LOCK_TIMEOUT) throw error
      const [holder] = await this.all<{ name: string; pid: number }>(LOCK_HOLDER)
      const who = holder ? `"${holder.name}" (its session is ${holder.pid} in pg_stat_activity)` : 'another session'
      throw new Problem('unavailable', `The database ${this.name} is locked by ${who}; try again when it has finished.`)
    }
  }
}
