import { Pieces } from './pieces.ts'

const LF = 0x0a
const CR = 0x0d
const SPACE = 0x20
const NEWLINE = Buffer.of(LF)
const EDGE_BYTES = 256

type OnLine = (source: Buffer, start: number, end: number) => void

/** Thrown by a reader that was given more than its cap. */
export class TooLarge extends Error {}

/** A line's first and last bytes, joined. */
export const edgesOf = (line: Buffer): Buffer =>
  line.length > 2 * EDGE_BYTES ? Buffer.concat([line.subarray(0, EDGE_BYTES), line.subarray(-EDGE_BYTES)]) : line

/** Cuts a stream of bytes at LF, CR or CRLF, however it is chunked. A line within one chunk is not copied. */
export class LineReader {
  readonly #maxBytes: number
  readonly #onLine: OnLine
  readonly #onTooLong: ((edges: Buffer) => void) | undefined
  readonly #pending = new Pieces()
  #afterCr = false
  #isTooLong = false

  /** With `onTooLong`, reading goes on after a line over the cap. Without it, such a line throws `TooLarge`. */
  constructor(maxBytes: number, onLine: OnLine, onTooLong?: (edges: Buffer) => void) {
    this.#maxBytes = maxBytes
    this.#onLine = onLine
    this.#onTooLong = onTooLong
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
    if (start < chunk.length) this.#keep(chunk.subarray(start))
  }

  /** Gives a last line that has no ending. */
  end(): void {
    if (this.#pending.size > 0) this.#finishLine(Buffer.alloc(0), 0, 0)
  }

  #keep(piece: Buffer): void {
    this.#pending.add(piece)
    if (this.#pending.size <= this.#maxBytes) return
    if (!this.#onTooLong) throw new TooLarge()
    this.#isTooLong = true
    this.#pending.add(edgesOf(this.#pending.take()))
  }

  #finishLine(chunk: Buffer, start: number, end: number): void {
    if (this.#pending.size === 0 && end - start <= this.#maxBytes) return void this.#onLine(chunk, start, end)
    this.#keep(chunk.subarray(start, end))
    const line = this.#pending.take()
    if (!this.#isTooLong) return void this.#onLine(line, 0, line.length)
    this.#isTooLong = false
    this.#onTooLong?.(edgesOf(line))
  }
}

/** JSON as one line. A raw line break can only stand between tokens, where a space means the same. */
export function toLine(parts: Uint8Array[]): Buffer {
  const line = Buffer.concat([...parts, NEWLINE])
  const text = line.subarray(0, -1)
  for (const byte of [LF, CR]) {
    for (let at = text.indexOf(byte); at !== -1; at = text.indexOf(byte, at)) text[at] = SPACE
  }
  return line
}
