import { canonicalNumber } from './canonical-number.ts'
import type { JsonNode } from './json.ts'
import {
  after,
  BACKSLASH,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  END,
  FLAG_BITS,
  OPEN_BRACE,
  OPEN_BRACKET,
  QUOTE,
  REWRITE,
  START,
  type Tape,
  TOKEN_SIZE,
} from './json-tape.ts'
import { decodeAscii, encodeText, findByte, HIGH_BITS, hexUnit, LETTER_U, wordsOf } from './json-text.ts'

const NOTHING = -1
const SHORT_COPY = 128
const LONG_VALUE = 512
const WORD = 4

function escapeOf(unit: number): string {
  return JSON.stringify(String.fromCharCode(unit)).slice(1, -1)
}

const ASCII_SPELLINGS = Array.from({ length: 0x80 }, (_, unit) => escapeOf(unit))

/** Writes canonical bytes into a buffer that it reuses. Methods take the offset to write at and return the next. */
export class CanonicalWriter {
  private out: Uint8Array = new Uint8Array(4096)
  private outWords: DataView = wordsOf(this.out)
  /** An upper bound on the output. Only numbers can outgrow their source. */
  private needed = 0
  private omitted = NOTHING
  /** The source, if it is long enough to be worth reading four bytes at a time. */
  private words: DataView | undefined

  get capacity(): number {
    return this.out.length
  }

  /** The result is valid until the next call. `without` is the value of a member, at any depth, to leave out. */
  write(prefix: string, node: JsonNode, without: JsonNode | undefined): Uint8Array {
    this.needed = 0
    this.reserve(prefix.length * 3 + node.end - node.start + WORD, 0)
    this.words = node.end - node.start > LONG_VALUE ? wordsOf(node.source) : undefined
    this.omitted = without?.token ?? NOTHING
    const length = this.value(node.source, node.tape, node.token, this.text(prefix, 0))
    this.words = undefined
    return this.out.subarray(0, length)
  }

  private reserve(more: number, written: number): void {
    this.needed += more
    if (this.needed <= this.out.length) return
    const larger = new Uint8Array(Math.ceil(this.needed * 1.5))
    larger.set(this.out.subarray(0, written))
    this.out = larger
    this.outWords = wordsOf(larger)
  }

  private value(source: Uint8Array, tape: Tape, token: number, to: number): number {
    const start = tape[token + START] as number
    const end = tape[token + END] as number
    if (!((tape[token] as number) & REWRITE) && !this.holdsOmitted(tape, token))
      return this.copy(source, start, end, to)
    const first = source[start]
    if (first === OPEN_BRACE) return this.object(source, tape, token, to)
    if (first === OPEN_BRACKET) return this.array(source, tape, token, to)
    return first === QUOTE ? this.string(source, start, end, to) : this.number(source, start, end, to)
  }

  private holdsOmitted(tape: Tape, token: number): boolean {
    return token < this.omitted && this.omitted < after(tape, token)
  }

  private object(source: Uint8Array, tape: Tape, object: number, from: number): number {
    let to = from
    const last = after(tape, object)
    for (let place = object + TOKEN_SIZE; place < last; place = after(tape, place + TOKEN_SIZE)) {
      const key = object + ((tape[place] as number) >> FLAG_BITS)
      if (key + TOKEN_SIZE === this.omitted) continue
      const start = tape[key + START] as number
      const end = tape[key + END] as number
      const value = key + TOKEN_SIZE
      this.out[to++] = COMMA
      const isCanonical =
        !(((tape[key] as number) | (tape[value] as number)) & REWRITE) && tape[value + START] === end + 1
      if (isCanonical && !this.holdsOmitted(tape, value)) {
        to = this.copy(source, start, tape[value + END] as number, to)
        continue
      }
      to = (tape[key] as number) & REWRITE ? this.string(source, start, end, to) : this.copy(source, start, end, to)
      this.out[to++] = COLON
      to = this.value(source, tape, value, to)
    }
    return this.enclose(from, to, OPEN_BRACE, CLOSE_BRACE)
  }

  private array(source: Uint8Array, tape: Tape, array: number, from: number): number {
    let to = from
    const last = after(tape, array)
    for (let item = array + TOKEN_SIZE; item < last; item = after(tape, item)) {
      this.out[to++] = COMMA
      to = this.value(source, tape, item, to)
    }
    return this.enclose(from, to, OPEN_BRACKET, CLOSE_BRACKET)
  }

  /** Every element was written after a comma; the first comma becomes the opening bracket. */
  private enclose(from: number, to: number, open: number, close: number): number {
    const last = to === from ? to + 1 : to
    this.out[from] = open
    this.out[last] = close
    return last + 1
  }

  private string(source: Uint8Array, start: number, end: number, from: number): number {
    const out = this.out
    const { words, outWords } = this
    let to = from
    for (let at = start; at < end; ) {
      const byte = source[at++] as number
      if (byte !== BACKSLASH) {
        out[to++] = byte
        for (; words && at + 4 <= end; at += 4, to += 4) {
          const word = words.getInt32(at, true)
          if (findByte(word, BACKSLASH) & HIGH_BITS) break
          outWords.setInt32(to, word, true)
        }
        continue
      }
      const letter = source[at++] as number
      if (letter !== LETTER_U) {
        if (letter !== 0x2f) out[to++] = BACKSLASH
        out[to++] = letter
        continue
      }
      let point = hexUnit(source, at)
      at += 4
      if ((point & 0xfc00) === 0xd800 && source[at] === BACKSLASH && source[at + 1] === LETTER_U) {
        const low = hexUnit(source, at + 2)
        if ((low & 0xfc00) === 0xdc00) {
          point = 0x10000 + ((point & 0x3ff) << 10) + (low & 0x3ff)
          at += 6
        }
      }
      to = this.codePoint(point, to)
    }
    return to
  }

  private codePoint(point: number, from: number): number {
    const out = this.out
    let to = from
    if (point < 0x80) return this.text(ASCII_SPELLINGS[point] as string, to)
    if (point >= 0xd800 && point <= 0xdfff) return this.text(escapeOf(point), to)
    if (point < 0x800) out[to++] = 0xc0 | (point >> 6)
    else {
      if (point < 0x10000) out[to++] = 0xe0 | (point >> 12)
      else {
        out[to++] = 0xf0 | (point >> 18)
        out[to++] = 0x80 | ((point >> 12) & 0x3f)
      }
      out[to++] = 0x80 | ((point >> 6) & 0x3f)
    }
    out[to] = 0x80 | (point & 0x3f)
    return to + 1
  }

  private number(source: Uint8Array, start: number, end: number, to: number): number {
    const text = canonicalNumber(decodeAscii(source, start, end))
    this.reserve(text.length - (end - start), to)
    return this.text(text, to)
  }

  private text(text: string, to: number): number {
    const out = this.out
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index)
      if (code >= 0x80) {
        const bytes = encodeText(text)
        out.set(bytes, to)
        return to + bytes.length
      }
      out[to + index] = code
    }
    return to + text.length
  }

  private copy(source: Uint8Array, start: number, end: number, from: number): number {
    const { out, words, outWords } = this
    if (end - start > SHORT_COPY) out.set(source.subarray(start, end), from)
    else if (words && end + WORD <= source.length) {
      // What is copied past the end is overwritten next.
      for (let at = start, to = from; at < end; at += WORD, to += WORD)
        outWords.setInt32(to, words.getInt32(at, true), true)
    } else for (let at = start, to = from; at < end; at++, to++) out[to] = source[at] as number
    return from + end - start
  }
}
