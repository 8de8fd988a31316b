/**
 * Sorts an object's keys by UTF-16 code units, as RFC 8785 does. A strict order also proves that no key is repeated,
 * so one piece of work serves the reader and the canonical form, and there is no hash table to flood.
 */
import { JsonError } from './json-error.ts'
import { BACKSLASH, END, FLAG_BITS, QUOTE, REWRITE, START, type Tape } from './json-tape.ts'
import { hexUnit, LETTER_U, UNESCAPED } from './json-text.ts'

const KEY_END = -1

/** A cursor is a byte offset times two, plus one between the two code units of a four-byte character. */
function unitAt(bytes: Uint8Array, cursor: number): number {
  const at = cursor >> 1
  const lead = bytes[at] as number
  if (lead === QUOTE) return KEY_END
  if (lead < 0x80 && lead !== BACKSLASH) return lead
  const second = bytes[at + 1] as number
  if (lead === BACKSLASH) return second === LETTER_U ? hexUnit(bytes, at + 2) : (UNESCAPED[second] as number)
  if (lead < 0xe0) return ((lead & 0x1f) << 6) | (second & 0x3f)
  const third = (bytes[at + 2] as number) & 0x3f
  if (lead < 0xf0) return ((lead & 0x0f) << 12) | ((second & 0x3f) << 6) | third
  if (cursor & 1) return 0xdc00 | ((third & 0x0f) << 6) | ((bytes[at + 3] as number) & 0x3f)
  return 0xd7c0 + (((lead & 0x07) << 8) | ((second & 0x3f) << 2) | (third >> 4))
}

function advance(bytes: Uint8Array, cursor: number): number {
  const lead = bytes[cursor >> 1] as number
  if (lead === BACKSLASH) return cursor + (bytes[(cursor >> 1) + 1] === LETTER_U ? 12 : 4)
  if (lead < 0xf0) return cursor + (lead < 0x80 ? 2 : lead < 0xe0 ? 4 : 6)
  return cursor + (cursor & 1 ? 7 : 1)
}

function compareUnits(bytes: Uint8Array, leftAt: number, rightAt: number): number {
  for (let left = leftAt * 2, right = rightAt * 2; ; left = advance(bytes, left), right = advance(bytes, right)) {
    const unit = unitAt(bytes, left)
    const difference = unit - unitAt(bytes, right)
    if (difference !== 0 || unit === KEY_END) return difference
  }
}

function compareKeys(bytes: Uint8Array, tape: Tape, leftKey: number, rightKey: number): number {
  let left = (tape[leftKey + START] as number) + 1
  let right = (tape[rightKey + START] as number) + 1
  for (; ; left++, right++) {
    const a = bytes[left] as number
    const b = bytes[right] as number
    if ((a | b) >= 0x80 || a === BACKSLASH || b === BACKSLASH) return compareUnits(bytes, left, right)
    if (a === QUOTE) return b === QUOTE ? 0 : -1
    if (a !== b) return b === QUOTE ? 1 : a - b
  }
}

/** The keys of one object: `count` tokens, from `first` on in `tokens`. */
export interface KeyList {
  tokens: Int32Array
  first: number
  count: number
}

function sortKeys(bytes: Uint8Array, tape: Tape, { tokens, first, count }: KeyList): number[] {
  const key = (index: number): number => tokens[first + index] as number
  const order: number[] = []
  for (let index = 0; index < count; index++) order.push(index)
  order.sort((a, b) => compareKeys(bytes, tape, key(a), key(b)))
  for (let rank = 1; rank < count; rank++) {
    const later = key(order[rank] as number)
    if (compareKeys(bytes, tape, key(order[rank - 1] as number), later) === 0) {
      throw new JsonError('duplicate_key', tape[later + START] as number)
    }
  }
  return order
}

function isStrictOrder(bytes: Uint8Array, tape: Tape, { tokens, first, count }: KeyList, order: number[]): boolean {
  if (order.length !== count) return false
  let previous = tokens[first + (order[0] as number)] as number
  for (let rank = 1; rank < count; rank++) {
    const key = tokens[first + (order[rank] as number)] as number
    if (compareKeys(bytes, tape, previous, key) >= 0) return false
    previous = key
  }
  return true
}

// Rows, tools and envelopes repeat their keys. A remembered order is only a guess, checked on each use.
const SLOT_BITS = 10
const MAX_REMEMBERED_KEYS = 256
const rememberedOrders: number[][] = Array.from({ length: 1 << SLOT_BITS }, () => [0])

function slotOf(bytes: Uint8Array, tape: Tape, { tokens, first, count }: KeyList): number {
  let hash = count
  for (let index = first; index < first + count; index++) {
    const key = tokens[index] as number
    const start = tape[key + START] as number
    hash = Math.imul(hash ^ ((bytes[start + 1] as number) << 8) ^ ((tape[key + END] as number) - start), 0x9e3779b1)
  }
  return hash >>> (32 - SLOT_BITS)
}

/** Notes the sorted order on the tape, and returns REWRITE if it is not the source's. Throws on a repeated key. */
export function orderKeys(bytes: Uint8Array, tape: Tape, object: number, keys: KeyList): number {
  const { tokens, first, count } = keys
  const slot = slotOf(bytes, tape, keys)
  let order = rememberedOrders[slot] as number[]
  if (!isStrictOrder(bytes, tape, keys, order)) {
    order = sortKeys(bytes, tape, keys)
    if (count <= MAX_REMEMBERED_KEYS) rememberedOrders[slot] = order
  }
  let flags = 0
  for (let rank = 0; rank < count; rank++) {
    const index = order[rank] as number
    if (index !== rank) flags = REWRITE
    const key = tokens[first + rank] as number
    tape[key] = (tape[key] as number) | (((tokens[first + index] as number) - object) << FLAG_BITS)
  }
  return flags
}
