import type { Client, ClientBase, ClientConfig, QueryConfig } from 'pg'
import type { Connection, Result, Statement } from '../engine.ts'
import { explainPostgresError } from './errors.ts'
import type { Address } from './url.ts'
import { TYPES, toParameter } from './values.ts'

export const CONNECT_MS = 3000
/** How long a short statement may go unanswered before its connection counts as lost. */
export const ANSWER_MS = 8000

/** The server notices within five seconds that a node's machine has gone, and frees its locks. */
export const SETTINGS =
  'SET tcp_keepalives_idle = 2; SET tcp_keepalives_interval = 1; SET tcp_keepalives_count = 2; SET tcp_user_timeout = 5000; SET jit = off'

export const clientConfig = (config: ClientConfig): ClientConfig => ({
  ...config,
  types: TYPES,
  pipeline: true,
  keepAlive: true,
  keepAliveInitialDelayMillis: 5000,
  connectionTimeoutMillis: CONNECT_MS,
})

/** Connects with TLS where the URL asks for it or the server has it. The address remembers which it was. */
export async function connecting<T>(address: Address, connect: () => Promise<T>): Promise<T> {
  try {
    return await connect()
  } catch (error) {
    if (!address.withoutTls || !/does not support SSL/.test((error as Error).message))
      throw explainPostgresError(error, address.name)
    address.config = address.withoutTls
    return connect().catch((error) => Promise.reject(explainPostgresError(error, address.name)))
  }
}

const prepared = new Map<string, { name: string; text: string }>()

function prepare(sql: string, values: unknown[]): QueryConfig {
  let query = prepared.get(sql)
  if (!query) {
    let count = 0
    query = { name: `s${prepared.size}`, text: sql.replaceAll('?', () => `$${++count}`) }
    prepared.set(sql, query)
  }
  return { name: query.name, text: query.text, values }
}

/** One connection. Statements given in one tick leave in one packet, and none waits for the answer to another. */
export class PostgresConnection implements Connection {
  /** The first statement that failed. Later ones fail because of it. */
  failure: unknown
  readonly #client: Client
  readonly #name: string

  constructor(client: ClientBase, name: string) {
    this.#client = client as Client
    this.#name = name
  }

  execute({ sql, parameters }: Statement): Promise<Result> {
    return this.send({ text: sql, values: parameters.map(toParameter) })
  }

  async all<Row>(sql: string, ...parameters: unknown[]): Promise<Row[]> {
    return (await this.send(prepare(sql, parameters.map(toParameter)))).rows as Row[]
  }

  /** The one parameter is JSON that is fit to store already. */
  sendJson(sql: string, json: string): Promise<Result> {
    return this.send(prepare(sql, [json]))
  }

  send(query: QueryConfig): Promise<Result> {
    const { stream } = this.#client.connection
    if (stream.writableCorked === 0) {
      stream.cork()
      process.nextTick(() => stream.uncork())
    }
    return new Promise((resolve, reject) =>
      this.#client.query(query, (error, result) => {
        if (!error) return resolve({ rows: result.rows, changes: result.rowCount ?? 0 })
        this.failure ??= explainPostgresError(error, this.#name)
        reject(this.failure)
      }),
    )
  }

  /** Fails all that is under way. */
  cut(): void {
    this.#client.connection.stream.destroy(new Error('it did not answer in time'))
  }
}
