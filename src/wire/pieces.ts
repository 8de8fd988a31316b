/** Each piece is an object that keeps its whole chunk alive, so many tiny ones would cost far more than their size. */
const MAX_LOOSE_PIECES = 256
/** Room for the whole is made only once this much has come, so a message that waits for its turn takes none. */
const RESERVE_FROM = 384 << 10

/** Gathers bytes that arrive in pieces. A lone piece is never copied. */
export class Pieces {
  size = 0
  #pieces: Buffer[] = []
  #joined = 0
  #expected: number
  #reserved: Buffer | undefined

  /** Where many bytes are `expected`, each piece is copied as it comes, so that it is freed while that is still cheap. */
  constructor(expected = 0) {
    this.#expected = expected
  }

  get isEmpty(): boolean {
    return this.#pieces.length === 0
  }

  add(piece: Buffer): void {
    if (this.size >= RESERVE_FROM && this.size < this.#expected) this.#reserve()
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
    this.size = this.#joined = this.#expected = 0
    return whole
  }

  #reserve(): void {
    const reserved = Buffer.allocUnsafeSlow(this.#expected)
    this.#pieces.reduce((at, piece) => at + piece.copy(reserved, at), 0)
    this.#pieces = [reserved.subarray(0, this.size)]
    this.#reserved = reserved
    this.#expected = this.#joined = 0
  }
}
