import { Scanner } from './json-scanner.ts'
import {
  after,
  END,
  HAS_ESCAPE,
  NON_ASCII,
  OPEN_BRACE,
  OPEN_BRACKET,
  QUOTE,
  START,
  type Tape,
  TOKEN_SIZE,
} from './json-tape.ts'
import { decodeAscii, decodeText } from './json-text.ts'

export { JsonError } from './json-error.ts'

export type JsonType = 'object' | 'array' | 'string' | 'number' | 'boolean' | 'null'

function typeOf(firstByte: number): JsonType {
  if (firstByte === QUOTE) return 'string'
  if (firstByte === OPEN_BRACE) return 'object'
  if (firstByte < OPEN_BRACKET) return 'number'
  if (firstByte === OPEN_BRACKET) return 'array'
  return firstByte === 0x6e ? 'null' : 'boolean'
}

function stringAt(source: Uint8Array, tape: Tape, token: number): string {
  const tag = tape[token] as number
  const start = tape[token + START] as number
  const end = tape[token + END] as number
  if (tag & HAS_ESCAPE) return JSON.parse(decodeText(source, start, end))
  return tag & NON_ASCII ? decodeText(source, start + 1, end - 1) : decodeAscii(source, start + 1, end - 1)
}

function isKey(source: Uint8Array, tape: Tape, token: number, key: string): boolean {
  const start = (tape[token + START] as number) + 1
  const length = (tape[token + END] as number) - 1 - start
  if ((tape[token] as number) & (HAS_ESCAPE | NON_ASCII)) {
    return length > key.length && length <= key.length * 6 && stringAt(source, tape, token) === key
  }
  if (length !== key.length) return false
  for (let index = 0; index < length; index++) if (source[start + index] !== key.charCodeAt(index)) return false
  return true
}

/** A value in a document that was read strictly. It is a view: the source bytes must not change while it is in use. */
export class JsonNode {
  declare readonly source: Uint8Array
  declare readonly tape: Tape
  declare readonly token: number
  declare readonly type: JsonType
  declare readonly start: number
  declare readonly end: number

  constructor(source: Uint8Array, tape: Tape, token: number) {
    this.source = source
    this.tape = tape
    this.token = token
    this.start = tape[token + START] as number
    this.end = tape[token + END] as number
    this.type = typeOf(source[this.start] as number)
  }

  get(key: string): JsonNode | undefined {
    if (this.type !== 'object') return undefined
    const { source, tape } = this
    const last = after(tape, this.token)
    for (let token = this.token + TOKEN_SIZE; token < last; token = after(tape, token + TOKEN_SIZE)) {
      if (isKey(source, tape, token, key)) return new JsonNode(source, tape, token + TOKEN_SIZE)
    }
    return undefined
  }

  keys(): string[] {
    return this.children('object').map((token) => stringAt(this.source, this.tape, token - TOKEN_SIZE))
  }

  entries(): [string, JsonNode][] {
    const { source, tape } = this
    return this.children('object').map((token) => [
      stringAt(source, tape, token - TOKEN_SIZE),
      new JsonNode(source, tape, token),
    ])
  }

  items(): JsonNode[] {
    return this.children('array').map((token) => new JsonNode(this.source, this.tape, token))
  }

  string(): string | undefined {
    return this.type === 'string' ? stringAt(this.source, this.tape, this.token) : undefined
  }

  text(): string {
    const { source, start, end, type } = this
    const mayBeWide = type === 'object' || type === 'array' || (this.tape[this.token] as number) & NON_ASCII
    return mayBeWide ? decodeText(source, start, end) : decodeAscii(source, start, end)
  }

  bytes(): Uint8Array {
    return this.source.subarray(this.start, this.end)
  }

  value(): unknown {
    return this.string() ?? JSON.parse(this.text())
  }

  /** The tokens of the values directly inside this one, if it has the given type. */
  private children(type: 'object' | 'array'): number[] {
    const tokens: number[] = []
    if (this.type !== type) return tokens
    const keySize = type === 'object' ? TOKEN_SIZE : 0
    const last = after(this.tape, this.token)
    for (let token = this.token + TOKEN_SIZE; token < last; token = after(this.tape, token + keySize)) {
      tokens.push(token + keySize)
    }
    return tokens
  }
}

// Allocating a typed array costs more than reading a small message, so small tapes share a slab.
const SLAB_LENGTH = 2048
let slab: Tape = new Int32Array(SLAB_LENGTH)
let slabUsed = 0

/** A scanner whose tape has grown past this is kept only while large documents follow each other. */
const MAX_KEPT_BYTES = 16 << 20
let scanner = new Scanner()

/** Reads JSON that has exactly one reading, or throws a JsonError. */
export function readJson(bytes: Uint8Array): JsonNode {
  if (scanner.tape.byteLength > Math.max(MAX_KEPT_BYTES, bytes.length * 16)) scanner = new Scanner()
  scanner.scan(bytes)
  const { tape, length } = scanner
  if (length > SLAB_LENGTH / 4) return new JsonNode(bytes, tape.slice(0, length), 0)
  if (slabUsed + length > SLAB_LENGTH) {
    slab = new Int32Array(SLAB_LENGTH)
    slabUsed = 0
  }
  const shared = slab
  const root = slabUsed
  for (let index = 0; index < length; index++) shared[root + index] = tape[index] as number
  slabUsed += length
  return new JsonNode(bytes, shared, root)
}
