/** Edits to a document's bytes. Whatever no edit touches stays exactly as it was. */
import type { JsonNode } from './json.ts'
import { isSpace, OPEN_BRACE, START, TOKEN_SIZE } from './json-tape.ts'
import { encodeText } from './json-text.ts'

export interface Edit {
  start: number
  end: number
  insert: string | Uint8Array
  /** Whether an appended member needs a comma depends on the other edits, so it is settled when they are applied. */
  appendsMember?: boolean
}

export function replaceValue(node: JsonNode, jsonText: string | Uint8Array): Edit {
  return { start: node.start, end: node.end, insert: jsonText }
}

export function setMember(object: JsonNode, key: string, jsonText: string): Edit {
  if (object.type !== 'object') throw new TypeError('Only an object has members.')
  const value = object.get(key)
  if (value) return replaceValue(value, jsonText)
  const at = object.end - 1
  return { start: at, end: at, insert: `${JSON.stringify(key)}:${jsonText}`, appendsMember: true }
}

interface Element {
  start: number
  end: number
  kept: boolean
}

/** An element goes with the comma before it, or with the one after it while nothing before it is kept. */
function removeElements(elements: Element[]): Edit[] {
  const edits: Edit[] = []
  let anyKept = false
  elements.forEach((element, index) => {
    anyKept ||= element.kept
    if (element.kept) return
    const start = anyKept ? (elements[index - 1] as Element).end : element.start
    const end = anyKept ? element.end : (elements[index + 1]?.start ?? element.end)
    const previous = edits.at(-1)
    if (previous?.end === start) previous.end = end
    else edits.push({ start, end, insert: '' })
  })
  return edits
}

/** Name all of an object's unwanted keys in one call: neighbours share a comma. */
export function removeMembers(object: JsonNode, keys: string[]): Edit[] {
  return removeElements(
    object.entries().map(([key, value]) => ({
      start: value.tape[value.token - TOKEN_SIZE + START] as number,
      end: value.end,
      kept: !keys.includes(key),
    })),
  )
}

export function keepItems(array: JsonNode, keep: (item: JsonNode) => boolean): Edit[] {
  return removeElements(array.items().map((item) => ({ start: item.start, end: item.end, kept: keep(item) })))
}

/** The edited document as slices of the source and insertions. Edits come in any order, and must not overlap. */
export function editedParts(source: Uint8Array, edits: Edit[]): (Uint8Array | string)[] {
  const ordered = edits.length > 1 ? edits.toSorted((a, b) => a.start - b.start || a.end - b.end) : edits
  const parts: (Uint8Array | string)[] = []
  let at = 0
  let justOpened = false
  for (const { start, end, insert, appendsMember } of ordered) {
    if (start < at) throw new RangeError('Two edits overlap.')
    if (start > at) parts.push(source.subarray(at, start))
    let last = start - 1
    while (last >= at && isSpace(source[last] as number)) last--
    if (last >= at) justOpened = source[last] === OPEN_BRACE
    if (insert.length > 0) {
      parts.push(appendsMember && !justOpened ? `,${insert}` : insert)
      justOpened = false
    }
    at = end
  }
  if (at < source.length) parts.push(source.subarray(at))
  return parts
}

export function joinBytes(chunks: Uint8Array[]): Uint8Array {
  const joined = new Uint8Array(chunks.reduce((length, chunk) => length + chunk.length, 0))
  let at = 0
  for (const chunk of chunks) {
    joined.set(chunk, at)
    at += chunk.length
  }
  return joined
}

export function applyEdits(source: Uint8Array, edits: Edit[]): Uint8Array {
  if (edits.length === 0) return source
  return joinBytes(editedParts(source, edits).map((part) => (typeof part === 'string' ? encodeText(part) : part)))
}
