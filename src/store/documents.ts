import type { RawBuilder } from 'kysely'
import { among, type Database, startsWith } from './db/database.ts'
import type { Keyring } from './vault/keyring.ts'
import { seal } from './vault/sealing.ts'
import { documentOwner, Vault } from './vault/vault.ts'

/** Names a set of JSON documents of one type. Define it once, beside that type. */
export interface Collection<T> {
  /** If it starts with `server:`, the documents whose keys start with a server's id and `:` end with that server. */
  name: string
  /** Seals each value with the master key. Keys stay in the clear. */
  sealed?: boolean
  /** Set it if gateways keep these in memory until the store's revision moves. */
  movesRevision?: boolean
  /** Never set: it only carries the type. */
  type?: T
}

interface Expiry {
  /** In milliseconds. From then on the document reads as absent. */
  expiresAt?: number | null
}

export interface Entry<T> {
  key: string
  value: T
  expiresAt: number | null
}

interface Page {
  prefix?: string
  /** The last key of the page before. */
  after?: string
  limit?: number
}

const REPLACE = `ON CONFLICT (collection, key)
  DO UPDATE SET expires_at = excluded.expires_at, json = excluded.json, sealed = excluded.sealed`

/** The documents of one collection, by key. A write joins the store's change, or else is durable by itself. */
export class Documents<T> {
  readonly #db: Database
  readonly #keyring: Keyring
  readonly #collection: Collection<T>

  constructor(db: Database, keyring: Keyring, collection: Collection<T>) {
    this.#db = db
    this.#keyring = keyring
    this.#collection = collection
  }

  async get(key: string): Promise<T | undefined> {
    return (await this.#entry(key))?.value
  }

  async getMany(keys: string[]): Promise<Map<string, T>> {
    const entries = await this.#entries(among(this.#db, 'key', keys))
    return new Map(entries.map(({ key, value }) => [key, value]))
  }

  /** In the order of their keys. */
  list({ prefix = '', ...page }: Page = {}): Promise<Entry<T>[]> {
    return this.#entries(startsWith('key', prefix), page)
  }

  async count(prefix = ''): Promise<number> {
    const select = this.#unexpired().where(startsWith('key', prefix))
    return (await select.select(({ fn }) => fn.countAll<number>().as('count')).executeTakeFirstOrThrow()).count
  }

  put(key: string, value: T, { expiresAt = null }: Expiry = {}): Promise<void> {
    return this.#write((documents) => documents.#store(key, value, expiresAt))
  }

  /**
   * Reads and writes as one step, across all processes. Returning undefined deletes. The expiry stays unless one is
   * given.
   */
  update<Next extends T | undefined>(
    key: string,
    next: (current: T | undefined) => Next,
    expiry: Expiry = {},
  ): Promise<Next> {
    return this.#write(async (documents) => {
      const current = await documents.#entry(key)
      const value = next(current?.value)
      const { expiresAt = current?.expiresAt ?? null } = expiry
      await (value === undefined ? documents.delete(key) : documents.#store(key, value, expiresAt))
      return value
    })
  }

  /** Deletes a document and returns it. Of several that try at once, one gets it. */
  take(key: string): Promise<T | undefined> {
    return this.#write(async (documents) => {
      const value = await documents.get(key)
      await documents.delete(key)
      return value
    })
  }

  async delete(key: string): Promise<void> {
    await this.#delete(among(this.#db, 'key', [key]))
  }

  /** Returns how many there were. */
  deleteAll(prefix = ''): Promise<number> {
    return this.#delete(startsWith('key', prefix))
  }

  #write<Result>(work: (documents: Documents<T>) => Promise<Result>): Promise<Result> {
    return this.#db.write((tx) => work(new Documents(tx, this.#keyring, this.#collection)))
  }

  async #store(key: string, value: T, expires_at: number | null): Promise<void> {
    const collection = this.#collection.name
    const masterKey = this.#collection.sealed && (await this.#keyring.unlock(this.#db.connection))
    const sealed = masterKey ? seal(masterKey, documentOwner(collection, key), value) : null
    const json = sealed ? null : JSON.stringify(value)
    await this.#db.insertRows('documents', [{ collection, key, expires_at, json, sealed }], REPLACE)
    await this.#moveRevision()
  }

  #delete(keys: RawBuilder<boolean>): Promise<number> {
    return this.#write(async (documents) => {
      const remove = documents.#db.query.deleteFrom('documents').where('collection', '=', this.#collection.name)
      const deleted = await remove.where(keys).returning('expires_at').execute()
      if (deleted.length > 0) await documents.#moveRevision()
      return deleted.filter(({ expires_at }) => expires_at === null || expires_at > Date.now()).length
    })
  }

  async #moveRevision(): Promise<void> {
    if (this.#collection.movesRevision) await this.#db.connection.all('UPDATE revision SET n = n + 1')
  }

  #unexpired() {
    return this.#db.query
      .selectFrom('documents')
      .where('collection', '=', this.#collection.name)
      .where((eb) => eb.or([eb('expires_at', 'is', null), eb('expires_at', '>', Date.now())]))
  }

  async #entry(key: string): Promise<Entry<T> | undefined> {
    return (await this.#entries(among(this.#db, 'key', [key])))[0]
  }

  async #entries(keys: RawBuilder<boolean>, { after, limit }: Page = {}): Promise<Entry<T>[]> {
    let select = this.#unexpired().selectAll().where(keys).orderBy('key')
    if (after !== undefined) select = select.where('key', '>', after)
    if (limit !== undefined) select = select.limit(limit)
    const vault = new Vault(this.#db, this.#keyring)
    const entries: Entry<T>[] = []
    for (const { collection, key, json, sealed, expires_at } of await select.execute()) {
      const value = sealed ? await vault.openDocument<T>(collection, key, sealed) : (JSON.parse(json as string) as T)
      if (value !== undefined) entries.push({ key, value, expiresAt: expires_at })
    }
    return entries
  }
}
