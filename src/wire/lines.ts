import { Pieces } from './pieces.ts'

const LF = 0x0a
const CR = 0x0d

/** Thrown by a reader that was given more than its cap. */
export class TooLarge extends Error {}

/** Cuts a stream of bytes at LF, CR or CRLF, however it is chunked. A line within one chunk is not copied. */
export class LineReader {
  readonly #maxBytes: number
  readonly #onLine: (source: Buffer, start: number, end: number) => void
  readonly #pending = new Pieces()
  #afterCr = false

  constructor(maxBytes: number, onLine: (source: Buffer, start: number, end: number) => void) {
    this.#maxBytes = maxBytes
    this.#onLine = onLine
  }

  push(chunk: Buffer): void {
    if (chunk.length === 0) return
    let start = this.#afterCr && chunk[0] === LF ? 1 : 0
    let cr = chunk.indexOf(CR, start)
    let lf = chunk.indexOf(LF, start)
    while (cr >= 0 || lf >= 0) {
      const end = lf < 0 || (cr >= 0 && cr < lf) ? cr : lf
      this.#finishLine(chunk, start, end)
      start = end === cr && lf === cr + 1 ? end + 2 : end + 1
      if (cr >= 0 && cr < start) cr = chunk.indexOf(CR, start)
      if (lf >= 0 && lf < start) lf = chunk[start] === LF ? start : chunk.indexOf(LF, start)
    }
    this.#afterCr = chunk[chunk.length - 1] === CR
    if (start === chunk.length) return
    this.#pending.add(chunk.subarray(start))
    if (this.#pending.size > this.#maxBytes) throw new TooLarge()
  }

  /** Gives a last line that has no ending. */
  end(): void {
    if (this.#pending.size > 0) this.#finishLine(Buffer.alloc(0), 0, 0)
  }

  #finishLine(chunk: Buffer, start: number, end: number): void {
    if (this.#pending.size + end - start > this.#maxBytes) throw new TooLarge()
    if (this.#pending.size === 0) return void this.#onLine(chunk, start, end)
    this.#pending.add(chunk.subarray(start, end))
    const line = this.#pending.take()
    this.#onLine(line, 0, line.length)
  }
}
