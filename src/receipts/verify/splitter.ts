import { JsonError, type JsonNode, readJson } from '../../wire/json.ts'
import * as layout from '../../wire/json-tape.ts'
import { joinBytes } from '../../wire/splice.ts'
import { Fault } from './fault.ts'

const { BACKSLASH, CLOSE_BRACE, CLOSE_BRACKET, COMMA, OPEN_BRACE, OPEN_BRACKET, QUOTE, isSpace } = layout
const NEWLINE = 0x0a

/** Twice the largest answer that the gateway passes on, to leave room for indentation. */
export const MAX_VALUE_BYTES: number = 128 << 20

export type OnValue = (node: JsonNode, line: number) => void

export interface Splitter {
  push(chunk: Uint8Array): void
  end(): void
}

export function readValue(bytes: Uint8Array, line: number): JsonNode {
  try {
    return readJson(bytes)
  } catch (error) {
    if (!(error instanceof JsonError)) throw error
    throw new Fault(`The value on line ${line} is damaged: ${error.message} of it.`)
  }
}

/** Finds the objects in JSON Lines, in indented JSON and in arrays, holding one object at a time. */
export class ObjectSplitter implements Splitter {
  private readonly onValue: OnValue
  private line = 1
  private openArrays = 0
  private depth = 0
  private inString = false
  private escaped = false
  private valueLine = 0
  private held: Uint8Array[] = []
  private heldBytes = 0

  constructor(onValue: OnValue) {
    this.onValue = onValue
  }

  push(chunk: Uint8Array): void {
    for (let at = 0; at < chunk.length; ) {
      if (this.depth > 0 || chunk[at] === OPEN_BRACE) at = this.takeObject(chunk, at)
      else this.between(chunk[at++] as number)
    }
  }

  end(): void {
    if (this.depth > 0) throw new Fault(`The input is cut off: the value on line ${this.valueLine} never ends.`)
    if (this.openArrays > 0) throw new Fault('The input is cut off: its array never ends.')
  }

  private between(byte: number): void {
    if (byte === NEWLINE) this.line++
    else if (byte === OPEN_BRACKET) this.openArrays++
    else if (byte === CLOSE_BRACKET && this.openArrays > 0) this.openArrays--
    else if (!isSpace(byte) && !(byte === COMMA && this.openArrays > 0)) {
      throw new Fault(`Line ${this.line} holds something other than a receipt.`)
    }
  }

  private takeObject(chunk: Uint8Array, start: number): number {
    if (this.depth === 0) this.valueLine = this.line
    const end = this.findEnd(chunk, start)
    const piece = chunk.subarray(start, end)
    if (this.depth === 0 && this.heldBytes === 0) {
      this.onValue(readValue(piece, this.valueLine), this.valueLine)
      return end
    }
    this.held.push(piece)
    this.heldBytes += piece.length
    if (this.heldBytes > MAX_VALUE_BYTES) {
      throw new Fault(`The value on line ${this.valueLine} does not end within ${MAX_VALUE_BYTES >> 20} MiB.`)
    }
    if (this.depth === 0) {
      this.heldBytes = 0
      this.onValue(readValue(joinBytes(this.held.splice(0)), this.valueLine), this.valueLine)
    }
    return end
  }

  /** Only counts braces. The strict reader judges what lies between them. */
  private findEnd(chunk: Uint8Array, start: number): number {
    let { depth, inString } = this
    let at = this.escaped ? start + 1 : start
    while (at < chunk.length) {
      const byte = chunk[at++] as number
      if (byte === QUOTE) inString = !inString
      else if (byte === BACKSLASH) at++
      else if (byte === NEWLINE) {
        if (inString) throw new Fault(`Line ${this.line} is damaged: it ends inside a string.`)
        this.line++
      } else if (byte >= OPEN_BRACE && !inString) {
        if (byte === OPEN_BRACE) depth++
        else if (byte === CLOSE_BRACE && --depth === 0) break
      }
    }
    this.depth = depth
    this.inString = inString
    this.escaped = at > chunk.length
    return at
  }
}
