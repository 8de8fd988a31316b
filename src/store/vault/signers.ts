import { generateKeyPairSync } from 'node:crypto'
import type { Database } from '../db/database.ts'
import type { Connection } from '../db/engine.ts'
import type { Keyring } from './keyring.ts'
import { type Signer, type SigningKey, signerOwner } from './signing-key.ts'
import { Vault } from './vault.ts'

export interface SignerEntry {
  signer: string
  created_at: string
}

/** A public key that starts with a dash would pass for a flag on a command line. */
function generateKey(): { d: string; x: string } {
  const key = generateKeyPairSync('ed25519').privateKey.export({ format: 'jwk' }) as { d: string; x: string }
  return key.x.startsWith('-') ? generateKey() : key
}

/** Every public key this store has signed with, oldest first. Reading them needs no master key. */
export const listSigners = (connection: Connection): Promise<SignerEntry[]> =>
  connection.all('SELECT public_key AS signer, created_at FROM signers ORDER BY id')

export class Signers {
  readonly #db: Database
  readonly #keyring: Keyring
  readonly #signingKey: SigningKey

  constructor(db: Database, keyring: Keyring, signingKey: SigningKey) {
    this.#db = db
    this.#keyring = keyring
    this.#signingKey = signingKey
  }

  list(): Promise<SignerEntry[]> {
    return listSigners(this.#db.connection)
  }

  async publicKeys(): Promise<string[]> {
    return (await this.list()).map(({ signer }) => signer)
  }

  current(): Promise<Signer> {
    return this.#signingKey.current(this.#db.connection)
  }

  /** Starts a new signing key and destroys the earlier private keys. Returns the new public key. */
  rotate(): Promise<string> {
    const { d, x } = generateKey()
    return this.#db.write(async (tx, transaction) => {
      // No node signs with the old key once this has committed.
      transaction.defer(`SELECT id FROM chains ORDER BY id ${transaction.forUpdate}`)
      const vault = new Vault(tx, this.#keyring)
      await vault.deleteAll(signerOwner(''))
      await vault.set(signerOwner(x), d)
      await addSigner(tx, { signer: x, created_at: new Date().toISOString() })
      return x
    })
  }

  /** The last one added signs, so one without its private key must be followed by a rotation. */
  add(entry: SignerEntry): Promise<void> {
    return addSigner(this.#db, entry)
  }
}

function addSigner(db: Database, { signer, created_at }: SignerEntry): Promise<void> {
  const insert = 'INSERT INTO signers VALUES ((SELECT coalesce(max(id), 0) + 1 FROM signers), ?, ?)'
  return db.write(async (_, transaction) => transaction.defer(insert, signer, created_at))
}
