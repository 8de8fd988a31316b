import pg from 'pg'
import { ANSWER_MS, clientConfig, connecting, PostgresConnection, SETTINGS } from './client.ts'
import type { Address } from './url.ts'

/** The one connection that stays: it holds this process's lock and hears notifications. Its next use reconnects it. */
export class Session {
  /** When it came back after being lost. */
  reconnectedAt = Number.NEGATIVE_INFINITY
  readonly #address: Address
  /** Heartbeats need not be durable. */
  readonly #setUp = [SETTINGS, 'SET synchronous_commit = off']
  readonly #listeners = new Map<string, (payload: string) => void>()
  #client: Promise<pg.Client> | undefined
  #wasConnected = false
  #isClosed = false

  constructor(address: Address) {
    this.#address = address
  }

  async all<Row>(sql: string, ...parameters: unknown[]): Promise<Row[]> {
    if (this.#isClosed) throw new Error('The store is closed.')
    this.#client ??= connecting(this.#address, () => this.#connect())
    const client = this.#client
    let timer: NodeJS.Timeout | undefined
    try {
      const connection = new PostgresConnection(await client, this.#address.name)
      timer = setTimeout(() => connection.cut(), ANSWER_MS)
      return await connection.all(sql, ...parameters)
    } catch (error) {
      if (this.#client === client) void this.#disconnect()
      throw error
    } finally {
      clearTimeout(timer)
    }
  }

  /** Runs a statement now, and again on each new connection. */
  async keep(sql: string): Promise<void> {
    if (!this.#setUp.includes(sql)) this.#setUp.push(sql)
    // The second try is on a new connection, should the old one have been lost while idle.
    await this.all(sql).catch(() => this.all(sql))
  }

  listen(channel: string, listener: (payload: string) => void): Promise<void> {
    this.#listeners.set(channel, listener)
    return this.keep(`LISTEN ${channel}`)
  }

  close(): Promise<void> {
    this.#isClosed = true
    return this.#disconnect()
  }

  async #connect(): Promise<pg.Client> {
    const client = new pg.Client(clientConfig(this.#address.config)).on('error', () => {})
    client.on('notification', ({ channel, payload = '' }) => this.#listeners.get(channel)?.(payload))
    await client.connect()
    await client.query(this.#setUp.join('; '))
    if (this.#wasConnected) this.reconnectedAt = performance.now()
    this.#wasConnected = true
    return client
  }

  async #disconnect(): Promise<void> {
    const client = this.#client
    this.#client = undefined
    await client?.then((connected) => connected.end()).catch(() => {})
  }
}
