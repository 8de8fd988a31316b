import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto'
import { Problem } from '../../problem.ts'
import type { Database } from '../db/database.ts'
import { readMasterKey, readPendingKey } from './master-key.ts'

const NONCE_BYTES = 12
const TAG_BYTES = 16
/** A row that holds nothing, there to tell the right master key from a wrong one. */
const CHECK = 'master-key-check'

export function seal(key: Buffer, owner: string, value: unknown): Buffer {
  const nonce = randomBytes(NONCE_BYTES)
  const cipher = createCipheriv('aes-256-gcm', key, nonce).setAAD(Buffer.from(owner))
  return Buffer.concat([nonce, cipher.update(JSON.stringify(value), 'utf8'), cipher.final(), cipher.getAuthTag()])
}

export function unseal(key: Buffer, owner: string, sealed: Uint8Array): { value: unknown } | undefined {
  try {
    const decipher = createDecipheriv('aes-256-gcm', key, sealed.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES })
    decipher.setAAD(Buffer.from(owner)).setAuthTag(sealed.subarray(-TAG_BYTES))
    const plain = Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()])
    return { value: JSON.parse(plain.toString()) }
  } catch {
    return undefined
  }
}

/** Values sealed with the master key, each bound to the name of its owner. Changes belong in a transaction. */
export class Vault {
  readonly #db: Database
  readonly #keyFile: string
  #key: Buffer | undefined

  constructor(db: Database, keyFile: string) {
    this.#db = db
    this.#keyFile = keyFile
  }

  get<T>(owner: string): T | undefined {
    const sealed = this.#sealed(owner)
    if (!sealed) return undefined
    // The second try covers a rotation by another process between the two reads.
    const opened = unseal(this.unlock(), owner, sealed) ?? unseal(this.unlock(), owner, this.#sealed(owner) ?? sealed)
    if (!opened) throw new Problem('unavailable', `The sealed value of ${owner} is damaged; enter it again.`)
    return opened.value as T
  }

  set(owner: string, value: unknown): void {
    this.#put(this.unlock(), owner, value)
  }

  seal(owner: string, value: unknown): Buffer {
    return seal(this.unlock(), owner, value)
  }

  unseal<T>(owner: string, sealed: Uint8Array): T {
    return unseal(this.unlock(), owner, sealed)?.value as T
  }

  delete(owner: string): void {
    this.#db.sql('DELETE FROM secrets WHERE owner = ?').run(owner)
  }

  owners(prefix = ''): string[] {
    const rows = this.#db.sql('SELECT owner FROM secrets').all() as { owner: string }[]
    return rows.map(({ owner }) => owner).filter((owner) => owner !== CHECK && owner.startsWith(prefix))
  }

  /** Seals everything again under another key. On a vault with no values this needs no old key. */
  rekey(key: Buffer): void {
    const values = this.owners().map((owner) => [owner, this.get(owner)] as const)
    for (const [owner, value] of [...values, [CHECK, null] as const]) this.#put(key, owner, value)
    this.#key = key
  }

  /** The key that the store is sealed with now, which another process may have rotated. */
  unlock(): Buffer {
    // The pending file comes first, since a rotation renames it to the other.
    if (this.tryKey(this.#key) || this.tryKey(readPendingKey(this.#keyFile))) return this.#key as Buffer
    const key = readMasterKey(this.#keyFile)
    if (this.tryKey(key)) return key as Buffer
    const cause = key ? 'does not open this store' : 'is missing'
    const remedy = 'put back the right file or point SABLE_MASTER_KEY_FILE at it'
    throw new Problem('unavailable', `The master key ${this.#keyFile} ${cause}; ${remedy}.`)
  }

  /** Uses this key from now on, if the store is sealed with it. */
  tryKey(key: Buffer | undefined): boolean {
    if (!key || !unseal(key, CHECK, this.#sealed(CHECK) ?? new Uint8Array())) return false
    this.#key = key
    return true
  }

  #sealed(owner: string): Uint8Array | undefined {
    return this.#db.value<Uint8Array>('SELECT sealed FROM secrets WHERE owner = ?', owner)
  }

  #put(key: Buffer, owner: string, value: unknown): void {
    this.#db.sql('INSERT OR REPLACE INTO secrets VALUES (?, ?)').run(owner, seal(key, owner, value))
  }
}
