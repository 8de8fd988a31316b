import type { Database } from './db/database.ts'
import type { Vault } from './vault/vault.ts'

/** Names a set of JSON documents of one type. Define it once, beside that type. */
export interface Collection<T> {
  name: string
  /** Seals each value with the master key. Keys stay in the clear. */
  sealed?: boolean
  /** Set it if gateways keep these in memory until the store's revision moves. */
  movesRevision?: boolean
  /** Never set: it only carries the type. */
  type?: T
}

export interface Expiry {
  /** In milliseconds. From then on the document reads as absent. */
  expiresAt?: number | null
}

export interface Entry<T> {
  key: string
  value: T
  expiresAt: number | null
}

export interface Page {
  prefix?: string
  /** The last key of the page before. */
  after?: string
  limit?: number
}

/** The documents of one collection, by key. A write joins the store's change, or else is durable by itself. */
export class Documents<T> {
  readonly #db: Database
  readonly #vault: Vault
  readonly #collection: Collection<T>

  constructor(db: Database, vault: Vault, collection: Collection<T>) {
    this.#db = db
    this.#vault = vault
    this.#collection = collection
  }

  async get(key: string): Promise<T | undefined> {
    return this.#select('key = ?', key)[0]?.value
  }

  async getMany(keys: string[]): Promise<Map<string, T>> {
    const entries = this.#select('key IN (SELECT value FROM json_each(?))', JSON.stringify(keys))
    return new Map(entries.map(({ key, value }) => [key, value]))
  }

  /** In the order of their keys. */
  async list({ prefix = '', after, limit }: Page = {}): Promise<Entry<T>[]> {
    const entries = this.#select('instr(key, ?) = 1', prefix)
    return entries.filter(({ key }) => after === undefined || key > after).slice(0, limit)
  }

  async count(prefix = ''): Promise<number> {
    return (await this.list({ prefix })).length
  }

  async put(key: string, value: T, expiry: Expiry = {}): Promise<void> {
    await this.update(key, () => value, { expiresAt: null, ...expiry })
  }

  /** Reads and writes as one step, across all processes. Returning undefined deletes. The expiry stays unless given. */
  update<Next extends T | undefined>(
    key: string,
    next: (current: T | undefined) => Next,
    expiry: Expiry = {},
  ): Promise<Next> {
    const { name, sealed, movesRevision } = this.#collection
    return this.#db.joinOrWrite(() => {
      const [current] = this.#select('key = ?', key)
      const value = next(current?.value)
      const { expiresAt = current?.expiresAt ?? null } = expiry
      this.#db.sql('DELETE FROM documents WHERE collection = ? AND key = ?').run(name, key)
      if (value !== undefined) {
        const stored = sealed ? this.#vault.seal(`${name}/${key}`, value) : null
        this.#db
          .sql('INSERT INTO documents VALUES (?, ?, ?, ?, ?)')
          .run(name, key, sealed ? null : JSON.stringify(value), stored, expiresAt)
      }
      if (movesRevision) this.#db.sql('UPDATE revision SET n = n + 1').run()
      return value
    })
  }

  /** Deletes a document and returns it. Of several that try at once, one gets it. */
  async take(key: string): Promise<T | undefined> {
    let taken: T | undefined
    await this.update(key, (current) => {
      taken = current
      return undefined
    })
    return taken
  }

  async delete(key: string): Promise<void> {
    await this.take(key)
  }

  /** Returns how many there were. */
  async deleteAll(prefix = ''): Promise<number> {
    const entries = await this.list({ prefix })
    for (const { key } of entries) await this.delete(key)
    return entries.length
  }

  #select(condition: string, param: string): Entry<T>[] {
    const { name } = this.#collection
    const rows = this.#db
      .sql(`SELECT * FROM documents WHERE collection = ? AND ifnull(expires_at > ?, 1) AND ${condition} ORDER BY key`)
      .all(name, Date.now(), param) as { key: string; json: string; sealed: Uint8Array | null; expires_at: number }[]
    return rows.map(({ key, json, sealed, expires_at }) => ({
      key,
      value: sealed ? this.#vault.unseal<T>(`${name}/${key}`, sealed) : JSON.parse(json),
      expiresAt: expires_at,
    }))
  }
}
