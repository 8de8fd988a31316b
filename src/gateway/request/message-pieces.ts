import type { Refusal } from '../../policy/refusal.ts'
import { EDGE_BYTES, envelopeOf } from '../../wire/envelope.ts'
import { Pieces } from '../../wire/pieces.ts'
import { LARGE_FROM } from '../large-messages.ts'
import type { Gathering } from './read-http.ts'

/** Gathers a request's body, but only the two ends of a large call that would be refused whatever its arguments say. */
export class MessagePieces implements Gathering {
  size = 0
  /** Set once a call has turned out to be large. Resolves to the refusal that is certain, if there is one. */
  refusal: Promise<Refusal | undefined> | undefined
  readonly #refuseAnyCall: () => Promise<Refusal | undefined>
  #whole: Pieces | undefined
  #first: Buffer | undefined
  #last: Buffer | undefined

  constructor(declaredBytes: number, refuseAnyCall: () => Promise<Refusal | undefined>) {
    this.#whole = new Pieces(declaredBytes)
    this.#refuseAnyCall = refuseAnyCall
  }

  add(piece: Buffer): void {
    const turnsLarge = this.size < LARGE_FROM && this.size + piece.length >= LARGE_FROM
    this.size += piece.length
    this.#first ??= piece
    this.#last =
      this.#last && piece.length < EDGE_BYTES ? Buffer.concat([this.#last.subarray(-EDGE_BYTES), piece]) : piece
    this.#whole?.add(piece)
    if (turnsLarge && envelopeOf(this.#first)?.get('method')?.string() === 'tools/call') this.refusal = this.#check()
  }

  take(): Buffer {
    return this.#whole?.take() ?? Buffer.concat([this.#first, this.#last] as Buffer[])
  }

  async #check(): Promise<Refusal | undefined> {
    // If the store is away, the pipeline finds that out and says so.
    const refusal = await this.#refuseAnyCall().catch(() => undefined)
    if (refusal) this.#whole = undefined
    return refusal
  }
}
