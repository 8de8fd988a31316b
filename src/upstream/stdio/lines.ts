const LF = 0x0a
const CR = 0x0d
const SPACE = 0x20
const NEWLINE = Buffer.of(LF)
/** How much is kept from each end of a line that is too long. */
const EDGE_BYTES = 256

export interface LineHandler {
  line(bytes: Buffer): void
  /** Gets the line's first and last bytes, joined. */
  tooLong(edges: Buffer): void
}

export const edgesOf = (line: Buffer): Buffer =>
  line.length > 2 * EDGE_BYTES ? Buffer.concat([line.subarray(0, EDGE_BYTES), line.subarray(-EDGE_BYTES)]) : line

/** Cuts a stream at each LF. A line over the limit is passed over, since other callers' lines follow it. */
export class LineSplitter {
  readonly #maxBytes: number
  readonly #handler: LineHandler
  #pieces: Buffer[] = []
  #length = 0

  constructor(maxBytes: number, handler: LineHandler) {
    this.#maxBytes = maxBytes
    this.#handler = handler
  }

  push(chunk: Buffer): void {
    let start = 0
    for (let end = chunk.indexOf(LF); end !== -1; end = chunk.indexOf(LF, start)) {
      this.#finish(chunk.subarray(start, end))
      start = end + 1
    }
    if (start === chunk.length) return
    this.#pieces.push(chunk.subarray(start))
    this.#length += chunk.length - start
    if (this.#length > this.#maxBytes) this.#pieces = [edgesOf(Buffer.concat(this.#pieces))]
  }

  /** The last line may lack its newline. */
  end(): void {
    this.#finish(Buffer.alloc(0))
  }

  #finish(last: Buffer): void {
    const length = this.#length + last.length
    const line = this.#length === 0 ? last : Buffer.concat([...this.#pieces, last])
    this.#pieces = []
    this.#length = 0
    if (length > this.#maxBytes) this.#handler.tooLong(edgesOf(line))
    else if (length > 0) this.#handler.line(line.at(-1) === CR ? line.subarray(0, -1) : line)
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
