/**
 * Sorts an object's keys by UTF-16 code units, as RFC 8785 does. A strict order also proves that no key is repeated,
 * so one piece of work serves the reader and the canonical form, and there is no hash table to flood.
 */
import { JsonError } from './json-error.ts'
import { compareUnits, sortedOrder } from './json-key-sort.ts'
import { BACKSLASH, END, FLAG_BITS, QUOTE, REWRITE, START, type Tape } from './json-tape.ts'

function compareKeys(bytes: Uint8Array, tape: Tape, leftKey: number, rightKey: number): number {
  let left = (tape[leftKey + START] as number) + 1
  let right = (tape[rightKey + START] as number) + 1
  for (; ; left++, right++) {
    const a = bytes[left] as number
    const b = bytes[right] as number
    if ((a | b) >= 0x80 || a === BACKSLASH || b === BACKSLASH) return compareUnits(bytes, left * 2, right * 2)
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
  const cursors: number[] = []
  for (let index = 0; index < count; index++) cursors.push(((tape[key(index) + START] as number) + 1) * 2)
  const order = sortedOrder(bytes, cursors)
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
