import { Problem } from '../../problem.ts'
import type { Connection } from '../db/engine.ts'
import { readMasterKey, readPendingKey } from './master-key.ts'
import { unseal } from './sealing.ts'

/** A secret that holds nothing, there to tell the right master key from a wrong one. */
export const CHECK = 'master-key-check'

async function readSealed(connection: Connection, owner: string): Promise<Uint8Array | undefined> {
  const [row] = await connection.all<{ sealed: Uint8Array }>('SELECT sealed FROM secrets WHERE owner = ?', owner)
  return row?.sealed
}

const readCheck = async (connection: Connection): Promise<Uint8Array> =>
  (await readSealed(connection, CHECK)) ?? new Uint8Array()

/** Keeps the master key in memory, and follows it when another process rotates it. */
export class Keyring {
  readonly #file: string
  #key: Buffer | undefined

  constructor(file: string) {
    this.#file = file
  }

  /** The key that the store is sealed with now. */
  async unlock(connection: Connection): Promise<Buffer> {
    for (let check = await readCheck(connection); ; ) {
      // The pending file comes first, since a rotation renames it to the other.
      if (this.#adopt(this.#key, check) || this.#adopt(readPendingKey(this.#file), check)) return this.#key as Buffer
      const key = readMasterKey(this.#file)
      if (this.#adopt(key, check)) return key as Buffer
      // The key is wrong only if no rotation came between the reads.
      const earlier = check
      check = await readCheck(connection)
      if (Buffer.compare(earlier, check) !== 0) continue
      const cause = key ? 'does not open this store' : 'is missing'
      const remedy = 'put back the right file or point SABLE_MASTER_KEY_FILE at it'
      throw new Problem('unavailable', `The master key ${this.#file} ${cause}; ${remedy}.`)
    }
  }

  /** Uses this key from now on, if the store is sealed with it. */
  async tryKey(connection: Connection, key: Buffer | undefined): Promise<boolean> {
    return key !== undefined && this.#adopt(key, await readCheck(connection))
  }

  /** Opens what `read` gives, reading it again if the key has been rotated meanwhile. */
  async open<T>(
    connection: Connection,
    owner: string,
    sealed: Uint8Array | undefined,
    read: () => Promise<Uint8Array | undefined>,
  ): Promise<T | undefined> {
    for (let tried: Buffer | undefined; sealed; sealed = await read()) {
      const key = this.#key
      const opened = key && unseal(key, owner, sealed)
      if (opened) return opened.value as T
      if ((await this.unlock(connection)) === tried)
        throw new Problem('unavailable', `The sealed value of ${owner} is damaged; enter it again.`)
      tried = this.#key
    }
    return undefined
  }

  async secret<T>(connection: Connection, owner: string): Promise<T | undefined> {
    const read = (): Promise<Uint8Array | undefined> => readSealed(connection, owner)
    return this.open<T>(connection, owner, await read(), read)
  }

  use(key: Buffer): void {
    this.#key = key
  }

  #adopt(key: Buffer | undefined, check: Uint8Array): boolean {
    if (!key || !unseal(key, CHECK, check)) return false
    this.#key = key
    return true
  }
}
