import pg from 'pg'
import { CONNECT_MS, clientConfig, connecting, PostgresConnection, SETTINGS } from './client.ts'
import type { Address } from './url.ts'

interface PoolOptions {
  size: number
  /** Run on each new connection. */
  settings?: string
  /** How long one use may take. By default there is no limit. */
  limitMs?: number
}

/** How long to queue for a connection, where each use may be long. */
const QUEUE_MS = 60_000

/** Connections for one kind of work, so that no kind can starve another. They are made on first need. */
export class Pool {
  readonly #address: Address
  readonly #limitMs: number | undefined
  readonly #pool: pg.Pool
  readonly #inUse = new Set<PostgresConnection>()

  constructor(address: Address, { size, settings = '', limitMs }: PoolOptions) {
    this.#address = address
    this.#limitMs = limitMs
    this.#pool = new pg.Pool({
      max: size,
      idleTimeoutMillis: 60_000,
      connectionTimeoutMillis: limitMs === undefined ? QUEUE_MS : 2 * CONNECT_MS,
      allowExitOnIdle: true,
      Client: class extends pg.Client {
        constructor() {
          super(clientConfig(address.config))
          // A lost connection also fails whatever was using it, which is where it is dealt with.
          this.on('error', () => {})
        }
      },
      onConnect: (client) => client.query(`${SETTINGS}; ${settings}`),
    }).on('error', () => {})
  }

  async use<T>(work: (connection: PostgresConnection) => Promise<T>): Promise<T> {
    const client = await connecting(this.#address, () => this.#pool.connect())
    const connection = new PostgresConnection(client, this.#address.name)
    const timer = this.#limitMs === undefined ? undefined : setTimeout(() => connection.cut(), this.#limitMs)
    this.#inUse.add(connection)
    try {
      return await work(connection)
    } finally {
      clearTimeout(timer)
      this.#inUse.delete(connection)
      // After a failure its state is unknown, so it is closed, which also rolls back.
      client.release(connection.failure !== undefined)
    }
  }

  /** Fails all that is under way. */
  cut(): void {
    for (const connection of this.#inUse) connection.cut()
  }

  close(): Promise<void> {
    return this.#pool.end()
  }
}
