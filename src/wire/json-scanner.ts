import { JsonError, MAX_DEPTH } from './json-error.ts'
import { type KeyList, orderKeys } from './json-key-order.ts'
import {
  BACKSLASH,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  DOT,
  END,
  FLAG_BITS,
  HAS_ESCAPE,
  isSpace,
  MINUS,
  NON_ASCII,
  OPEN_BRACE,
  OPEN_BRACKET,
  PLUS,
  QUOTE,
  REWRITE,
  START,
  type Tape,
  TOKEN_SIZE,
  ZERO,
} from './json-tape.ts'
import { findByte, HIGH_BITS, hexUnit, LETTER_U, UNESCAPED, wordsOf } from './json-text.ts'

const SCALAR = TOKEN_SIZE << FLAG_BITS
const SHORT_STRING = 32
const PLAIN_RUN = 12
const LONG_DOCUMENT = 1024

/** ASCII that needs no second look in a string: no quote, backslash or control character. */
function isPlain(byte: number): boolean {
  return (byte - 0x20) >>> 0 < 0x60 && byte !== QUOTE && byte !== BACKSLASH
}

function doubled(array: Int32Array): Int32Array {
  const larger = new Int32Array(array.length * 2)
  larger.set(array)
  return larger
}

/** Reading past the end of a typed array would slow every later read, so the end reads as 0, which fits nowhere. */
function peek(bytes: Uint8Array, at: number): number {
  return at < bytes.length ? (bytes[at] as number) : 0
}

function skipSpace(bytes: Uint8Array, from: number): number {
  let at = from
  while (isSpace(peek(bytes, at))) at++
  return at
}

function skipDigits(bytes: Uint8Array, from: number): number {
  let at = from
  while ((peek(bytes, at) - ZERO) >>> 0 < 10) at++
  if (at === from) throw new JsonError('syntax', at)
  return at
}

/** Skips one multi-byte character, refusing overlong forms, surrogates and values past U+10FFFF (RFC 3629). */
function skipCharacter(bytes: Uint8Array, at: number, lead: number): number {
  const second = peek(bytes, at + 1)
  if ((second & 0xc0) === 0x80) {
    const pair = (lead << 8) | second
    if (lead < 0xe0) {
      if (lead >= 0xc2) return at + 2
    } else if ((peek(bytes, at + 2) & 0xc0) === 0x80) {
      if (lead < 0xf0) {
        if (pair >= 0xe0a0 && (pair & 0xffe0) !== 0xeda0) return at + 3
      } else if (pair >= 0xf090 && pair < 0xf490 && (peek(bytes, at + 3) & 0xc0) === 0x80) return at + 4
    }
  }
  throw new JsonError('invalid_utf8', at)
}

/** Skips plain bytes four at a time. It may stop short. */
function skipPlain(words: DataView, from: number, end: number): number {
  let at = from
  for (; at + 4 <= end; at += 4) {
    const word = words.getInt32(at, true)
    const special = (word | (word - 0x20202020) | findByte(word, QUOTE) | findByte(word, BACKSLASH)) & HIGH_BITS
    if (special !== 0) return at + ((31 - Math.clz32(special & (~special + 1))) >> 3)
  }
  return at
}

/** The one pass over a document. Each method takes the offset where its value starts and returns where it ends. */
export class Scanner {
  tape: Tape = new Int32Array(TOKEN_SIZE * 1024)
  length = 0
  /** The keys of all open objects, innermost last. */
  private readonly keys: KeyList = { tokens: new Int32Array(256), first: 0, count: 0 }
  private openKeys = 0
  private words: DataView | undefined

  scan(bytes: Uint8Array): void {
    this.length = 0
    this.openKeys = 0
    this.words = bytes.length > LONG_DOCUMENT ? wordsOf(bytes) : undefined
    const end = skipSpace(bytes, this.value(bytes, skipSpace(bytes, 0), 0))
    if (end < bytes.length) throw new JsonError('trailing_data', end)
  }

  private push(tag: number, start: number, end: number): number {
    const token = this.length
    if (token === this.tape.length) this.tape = doubled(this.tape)
    const tape = this.tape
    tape[token] = tag
    tape[token + START] = start
    tape[token + END] = end
    this.length = token + TOKEN_SIZE
    return end
  }

  private value(bytes: Uint8Array, at: number, depth: number): number {
    const byte = peek(bytes, at)
    if (byte === QUOTE) return this.string(bytes, at, SCALAR)
    if (byte < COLON) return this.number(bytes, at)
    if (byte === OPEN_BRACE || byte === OPEN_BRACKET) return this.container(bytes, at, depth + 1)
    return this.word(bytes, at, byte === 0x74 ? 'true' : byte === 0x66 ? 'false' : 'null')
  }

  private container(bytes: Uint8Array, start: number, depth: number): number {
    if (depth > MAX_DEPTH) throw new JsonError('too_deep', start)
    const isObject = bytes[start] === OPEN_BRACE
    const close = isObject ? CLOSE_BRACE : CLOSE_BRACKET
    const token = this.length
    const firstKey = this.openKeys
    this.push(0, start, 0)
    let at = skipSpace(bytes, start + 1)
    let flags = at === start + 1 ? 0 : REWRITE
    let more = peek(bytes, at) !== close
    while (more) {
      if (isObject) {
        const key = this.length
        at = this.key(bytes, at)
        flags |= this.tape[key] as number
        if (peek(bytes, at) !== COLON) {
          at = skipSpace(bytes, at)
          flags |= REWRITE
          if (peek(bytes, at) !== COLON) throw new JsonError('syntax', at)
        }
        if (peek(bytes, ++at) <= 0x20) {
          at = skipSpace(bytes, at)
          flags |= REWRITE
        }
      }
      const value = this.length
      at = this.value(bytes, at, depth)
      flags |= this.tape[value] as number
      let byte = peek(bytes, at)
      if (byte <= 0x20) {
        at = skipSpace(bytes, at)
        flags |= REWRITE
        byte = peek(bytes, at)
      }
      more = byte === COMMA
      if (!more && byte !== close) throw new JsonError('syntax', at)
      if (more && peek(bytes, ++at) <= 0x20) {
        at = skipSpace(bytes, at)
        flags |= REWRITE
      }
    }
    if (this.openKeys > firstKey) flags |= this.closeKeys(bytes, token, firstKey)
    this.tape[token] = ((this.length - token) << FLAG_BITS) | (flags & REWRITE)
    this.tape[token + END] = at + 1
    return at + 1
  }

  private key(bytes: Uint8Array, at: number): number {
    if (peek(bytes, at) !== QUOTE) throw new JsonError('syntax', at)
    const keys = this.keys
    if (this.openKeys === keys.tokens.length) keys.tokens = doubled(keys.tokens)
    keys.tokens[this.openKeys++] = this.length
    return this.string(bytes, at, 0)
  }

  private closeKeys(bytes: Uint8Array, object: number, first: number): number {
    this.keys.first = first
    this.keys.count = this.openKeys - first
    this.openKeys = first
    return orderKeys(bytes, this.tape, object, this.keys)
  }

  /** Most strings are short and plain, and end in this loop, which is small enough to be inlined. */
  private string(bytes: Uint8Array, start: number, tag: number): number {
    const limit = Math.min(bytes.length, start + SHORT_STRING)
    let at = start + 1
    while (at < limit && isPlain(bytes[at] as number)) at++
    return peek(bytes, at) === QUOTE ? this.push(tag, start, at + 1) : this.restOfString(bytes, start, at, tag)
  }

  private restOfString(bytes: Uint8Array, start: number, from: number, tag: number): number {
    const words = this.words
    let flags = 0
    let at = from
    for (;;) {
      const byte = peek(bytes, at)
      if (byte === QUOTE) return this.push(tag | flags, start, at + 1)
      if (byte >= 0x80) {
        flags |= NON_ASCII
        at = skipCharacter(bytes, at, byte)
      } else if (byte === BACKSLASH) {
        const letter = peek(bytes, at + 1)
        if (letter === LETTER_U) {
          if (at + 6 > bytes.length || hexUnit(bytes, at + 2) < 0) throw new JsonError('syntax', at)
          flags |= HAS_ESCAPE | REWRITE
          at += 6
        } else {
          if (UNESCAPED[letter] === 0) throw new JsonError('syntax', at)
          flags |= letter === 0x2f ? HAS_ESCAPE | REWRITE : HAS_ESCAPE
          at += 2
        }
      } else if (byte < 0x20) throw new JsonError('syntax', at)
      else {
        const limit = Math.min(bytes.length, words ? at + PLAIN_RUN : bytes.length)
        do at++
        while (at < limit && isPlain(bytes[at] as number))
        if (at === limit && words) at = skipPlain(words, at, bytes.length)
      }
    }
  }

  /**
   * A token already laid out as RFC 8785 lays out numbers is canonical whatever its digits: either the RFC gives the
   * same text, or it gives another value and the token stays. So most numbers are never converted.
   */
  private number(bytes: Uint8Array, start: number): number {
    const first = peek(bytes, start) === MINUS ? start + 1 : start
    const belowOne = peek(bytes, first) === ZERO
    let at = belowOne ? first + 1 : skipDigits(bytes, first)
    let rewrite = at - first > 21
    if (peek(bytes, at) === DOT) {
      const fraction = at + 1
      at = skipDigits(bytes, fraction)
      rewrite ||= bytes[at - 1] === ZERO
      rewrite ||= belowOne && at - fraction > 6 && bytes[fraction] === ZERO && bytes[fraction + 5] === ZERO
    } else rewrite ||= belowOne && first > start
    if ((peek(bytes, at) | 0x20) === 0x65) {
      const sign = peek(bytes, at + 1)
      at = skipDigits(bytes, sign === PLUS || sign === MINUS ? at + 2 : at + 1)
      rewrite = true
    }
    return this.push(rewrite ? SCALAR | REWRITE : SCALAR, start, at)
  }

  private word(bytes: Uint8Array, start: number, word: string): number {
    for (let index = 0; index < word.length; index++) {
      if (peek(bytes, start + index) !== word.charCodeAt(index)) throw new JsonError('syntax', start)
    }
    return this.push(SCALAR, start, start + word.length)
  }
}
