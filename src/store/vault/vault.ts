import { type Database, startsWith } from '../db/database.ts'
import { CHECK, type Keyring } from './keyring.ts'
import { seal } from './sealing.ts'

/** The name that a sealed document is bound to. */
export const documentOwner = (collection: string, key: string): string => `${collection}/${key}`

/** Values sealed with the master key, each bound to the name of its owner. */
export class Vault {
  readonly #db: Database
  readonly #keyring: Keyring

  constructor(db: Database, keyring: Keyring) {
    this.#db = db
    this.#keyring = keyring
  }

  get<T>(owner: string): Promise<T | undefined> {
    return this.#keyring.secret<T>(this.#db.connection, owner)
  }

  set(owner: string, value: unknown): Promise<void> {
    return this.#db.write(async (tx) => put(tx, await this.#keyring.unlock(tx.connection), owner, value))
  }

  async delete(owner: string): Promise<void> {
    await this.#db.query.deleteFrom('secrets').where('owner', '=', owner).execute()
  }

  async deleteAll(prefix: string): Promise<void> {
    await this.#db.query.deleteFrom('secrets').where(startsWith('owner', prefix)).where('owner', '<>', CHECK).execute()
  }

  async owners(prefix = ''): Promise<string[]> {
    const select = this.#db.query.selectFrom('secrets').select('owner').where('owner', '<>', CHECK)
    return (await select.where(startsWith('owner', prefix)).orderBy('owner').execute()).map(({ owner }) => owner)
  }

  /** The key that the store is sealed with now, which another process may have rotated. */
  unlock(): Promise<Buffer> {
    return this.#keyring.unlock(this.#db.connection)
  }

  /** Uses this key from now on, if the store is sealed with it. */
  tryKey(key: Buffer | undefined): Promise<boolean> {
    return this.#keyring.tryKey(this.#db.connection, key)
  }

  /** Seals everything again under another key. With nothing sealed, this needs no old key. */
  rekey(key: Buffer): Promise<void> {
    return this.#db.write(async (tx) => {
      const vault = new Vault(tx, this.#keyring)
      // The check goes last, as the old key is found by it.
      for (const owner of await vault.owners()) await put(tx, key, owner, await vault.get(owner))
      for await (const { collection, key: name, value } of vault.#sealedDocuments()) {
        const update = tx.query
          .updateTable('documents')
          .set({ sealed: seal(key, documentOwner(collection, name), value) })
        await update.where('collection', '=', collection).where('key', '=', name).execute()
      }
      await put(tx, key, CHECK, null)
      this.#keyring.use(key)
    })
  }

  /** Throws unless every sealed value and document opens. */
  async checkAll(): Promise<void> {
    for (const owner of await this.owners()) await this.get(owner)
    for await (const _opened of this.#sealedDocuments());
  }

  /** For when the master key is lost. */
  forgetAll(): Promise<void> {
    return this.#db.write(async (tx) => {
      await new Vault(tx, this.#keyring).deleteAll('')
      await tx.query.deleteFrom('documents').where('sealed', 'is not', null).execute()
    })
  }

  /** Opens a document's value, which may be given if it has just been read. */
  async openDocument<T>(collection: string, key: string, sealed?: Uint8Array): Promise<T | undefined> {
    const read = async (): Promise<Uint8Array | undefined> => {
      const select = this.#db.query.selectFrom('documents').select('sealed').where('collection', '=', collection)
      return (await select.where('key', '=', key).executeTakeFirst())?.sealed ?? undefined
    }
    return this.#keyring.open<T>(this.#db.connection, documentOwner(collection, key), sealed ?? (await read()), read)
  }

  async *#sealedDocuments(): AsyncGenerator<{ collection: string; key: string; value: unknown }> {
    const select = this.#db.query.selectFrom('documents').select(['collection', 'key']).where('sealed', 'is not', null)
    for (const { collection, key } of await select.execute())
      yield { collection, key, value: await this.openDocument(collection, key) }
  }
}

function put(db: Database, key: Buffer, owner: string, value: unknown): Promise<void> {
  const row = { owner, sealed: seal(key, owner, value) }
  return db.insertRows('secrets', [row], 'ON CONFLICT (owner) DO UPDATE SET sealed = excluded.sealed')
}
