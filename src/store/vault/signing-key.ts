import { Problem } from '../../problem.ts'
import { sodiumAddon } from '../addons.ts'
import type { Connection } from '../db/engine.ts'
import { signingWith } from './ed25519.ts'
import type { Keyring } from './keyring.ts'

export interface Signer {
  id: number
  publicKey: string
  sign(bytes: Uint8Array): string
}

export const signerOwner = (publicKey: string): string => `signer:${publicKey}`

/** Keeps the private half of the latest signing key in memory. */
export class SigningKey {
  readonly #keyring: Keyring
  readonly #homeFolder: string
  #signer: Signer | undefined

  constructor(keyring: Keyring, homeFolder: string) {
    this.#keyring = keyring
    this.#homeFolder = homeFolder
  }

  async current(connection: Connection): Promise<Signer> {
    const [latest] = await connection.all<{ id: number; public_key: string }>(
      'SELECT id, public_key FROM signers ORDER BY id DESC LIMIT 1',
    )
    if (this.#signer && this.#signer.publicKey === latest?.public_key) return this.#signer
    const d = latest && (await this.#keyring.secret<string>(connection, signerOwner(latest.public_key)))
    if (!latest || !d)
      throw new Problem('unavailable', 'The signing key is gone from the store; run "sablegw restore" with a backup.')
    const sign = signingWith({ d, x: latest.public_key }, sodiumAddon(this.#homeFolder))
    this.#signer = { id: latest.id, publicKey: latest.public_key, sign }
    return this.#signer
  }
}
