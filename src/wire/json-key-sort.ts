/** Sorts keys where they lie in the source, by the UTF-16 code units that they stand for. */
import { BACKSLASH, QUOTE } from './json-tape.ts'
import { hexUnit, LETTER_U, UNESCAPED } from './json-text.ts'

const KEY_END = -1
const FEW_KEYS = 16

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

export function compareUnits(bytes: Uint8Array, leftCursor: number, rightCursor: number): number {
  for (let left = leftCursor, right = rightCursor; ; left = advance(bytes, left), right = advance(bytes, right)) {
    const unit = unitAt(bytes, left)
    const difference = unit - unitAt(bytes, right)
    if (difference !== 0 || unit === KEY_END) return difference
  }
}

function insertionSort(bytes: Uint8Array, cursors: number[], order: number[], from: number, to: number): void {
  for (let next = from + 1; next < to; next++) {
    const key = order[next] as number
    let place = next
    for (; place > from; place--) {
      const before = order[place - 1] as number
      if (compareUnits(bytes, cursors[before] as number, cursors[key] as number) <= 0) break
      order[place] = before
    }
    order[place] = key
  }
}

/** Moves the cursors of some keys past all that they share. Returns the range of the units that come next. */
function skipShared(bytes: Uint8Array, cursors: number[], keys: number[]): { low: number; high: number } {
  for (;;) {
    let low = 0xffff
    let high = KEY_END
    for (const key of keys) {
      const unit = unitAt(bytes, cursors[key] as number)
      low = Math.min(low, unit)
      high = Math.max(high, unit)
    }
    if (low < high || low === KEY_END) return { low, high }
    for (const key of keys) cursors[key] = advance(bytes, cursors[key] as number)
  }
}

/** Takes a cursor at the start of each key, and returns their indexes in order. A stable radix sort, so linear. */
export function sortedOrder(bytes: Uint8Array, cursors: number[]): number[] {
  const order = cursors.map((_, index) => index)
  const ranges = [0, order.length]
  while (ranges.length > 0) {
    const to = ranges.pop() as number
    const from = ranges.pop() as number
    if (to - from <= FEW_KEYS) {
      insertionSort(bytes, cursors, order, from, to)
      continue
    }
    const keys = order.slice(from, to)
    const { low, high } = skipShared(bytes, cursors, keys)
    if (high === KEY_END) continue
    // At most 128 buckets. One that mixes several units is split again in its turn.
    const shift = Math.max(0, 25 - Math.clz32(high - low))
    const buckets = keys.map((key) => (unitAt(bytes, cursors[key] as number) - low) >> shift)
    const places: number[] = new Array(((high - low) >> shift) + 1).fill(0)
    for (const bucket of buckets) (places[bucket] as number)++
    let place = from
    places.forEach((size, bucket) => {
      places[bucket] = place
      if (size > 1) ranges.push(place, place + size)
      place += size
    })
    keys.forEach((key, index) => {
      order[(places[buckets[index] as number] as number)++] = key
    })
  }
  return order
}
