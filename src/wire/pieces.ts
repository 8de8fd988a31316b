/** Each piece is an object that keeps its whole chunk alive, so many tiny ones would cost far more than their size. */
const MAX_LOOSE_PIECES = 256
/** Less than this arrives in one piece, or nearly. */
const WORTH_RESERVING = 128 << 10

/** Gathers bytes that arrive in pieces. A lone piece is never copied. */
export class Pieces {
  size = 0
  #pieces: Buffer[] = []
  #joined = 0
  #reserved: Buffer | undefined

  /** Where many bytes are `expected`, each piece is copied as it comes, so that it is freed while that is still cheap. */
  constructor(expected = 0) {
    if (expected >= WORTH_RESERVING) this.#reserved = Buffer.allocUnsafeSlow(expected)
  }

  get isEmpty(): boolean {
    return this.#pieces.length === 0
  }

  add(piece: Buffer): void {
    const reserved = this.#reserved
    if (reserved && this.size + piece.length <= reserved.length) {
      this.size += piece.copy(reserved, this.size)
      this.#pieces = [reserved.subarray(0, this.size)]
      return
    }
    this.#reserved = undefined
    this.size += piece.length
    if (this.#pieces.push(piece) - this.#joined < MAX_LOOSE_PIECES) return
    const block = Buffer.concat(this.#pieces.splice(this.#joined))
    this.#joined = this.#pieces.push(block)
  }

  /** Gives all that was gathered, and starts again. */
  take(): Buffer {
    const whole = this.#pieces.length === 1 ? (this.#pieces[0] as Buffer) : Buffer.concat(this.#pieces, this.size)
    this.#pieces = []
    this.#reserved = undefined
    this.size = this.#joined = 0
    return whole
  }
}
