import { generateKeyPairSync } from 'node:crypto'
import { dirname } from 'node:path'
import { Problem } from '../../problem.ts'
import { sodiumAddon } from '../db/addons.ts'
import type { Database } from '../db/database.ts'
import { signingWith } from './ed25519.ts'
import type { Vault } from './vault.ts'

export interface Signer {
  id: number
  publicKey: string
  sign(bytes: Uint8Array): string
}

export interface SignerEntry {
  signer: string
  created_at: string
}

const ownerOf = (publicKey: string): string => `signer:${publicKey}`

/** A public key that starts with a dash would pass for a flag on a command line. */
function generateKey(): { d: string; x: string } {
  const key = generateKeyPairSync('ed25519').privateKey.export({ format: 'jwk' }) as { d: string; x: string }
  return key.x.startsWith('-') ? generateKey() : key
}

/** Every public key this home has signed with, oldest first. Reading them needs no master key. */
export function listSigners(db: Pick<Database, 'sql'>): SignerEntry[] {
  return db.sql('SELECT public_key AS signer, created_at FROM signers ORDER BY id').all() as SignerEntry[]
}

export class Signers {
  readonly #db: Database
  readonly #vault: Vault
  #current: Signer | undefined

  constructor(db: Database, vault: Vault) {
    this.#db = db
    this.#vault = vault
  }

  list(): SignerEntry[] {
    return listSigners(this.#db)
  }

  publicKeys(): string[] {
    return this.list().map(({ signer }) => signer)
  }

  current(): Signer {
    const row = this.#db.sql('SELECT id, public_key FROM signers ORDER BY id DESC LIMIT 1').get()
    const { id, public_key: publicKey } = row as { id: number; public_key: string }
    if (this.#current?.publicKey === publicKey) return this.#current
    const sign = signingWith({ d: this.#seed(publicKey), x: publicKey }, sodiumAddon(dirname(this.#db.file)))
    this.#current = { id, publicKey, sign }
    return this.#current
  }

  /** Starts a new signing key and destroys the earlier private keys. Returns the new public key. */
  rotate(): string {
    const { d, x } = generateKey()
    for (const owner of this.#vault.owners(ownerOf(''))) this.#vault.delete(owner)
    this.#vault.set(ownerOf(x), d)
    this.add({ signer: x, created_at: new Date().toISOString() })
    return x
  }

  /** The last one added signs, so one without its private key must be followed by a rotation. */
  add({ signer, created_at }: SignerEntry): void {
    this.#db.sql('INSERT INTO signers (public_key, created_at) VALUES (?, ?)').run(signer, created_at)
  }

  #seed(x: string): string {
    const d = this.#vault.get<string>(ownerOf(x))
    if (!d)
      throw new Problem('unavailable', 'The signing key is gone from the store; run "sablegw restore" with a backup.')
    return d
  }
}
