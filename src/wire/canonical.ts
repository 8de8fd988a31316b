/** RFC 8785 in UTF-8, except that a number which the RFC would round stays as written. See docs/receipts.md. */
import { CanonicalWriter } from './canonical-writer.ts'
import type { JsonNode } from './json.ts'

/** A writer whose buffer has grown past this is kept only while large values follow each other. */
const MAX_KEPT_BYTES = 3 << 20
let writer = new CanonicalWriter()

/**
 * The canonical bytes after `prefix`, less the member whose value is `without`, in a buffer that the next call
 * overwrites. For hashing on the spot.
 */
export function borrowCanonical(node: JsonNode, without?: JsonNode, prefix = ''): Uint8Array {
  if (writer.capacity > Math.max(MAX_KEPT_BYTES, (node.end - node.start) * 16)) writer = new CanonicalWriter()
  return writer.write(prefix, node, without)
}

export function canonical(node: JsonNode): Uint8Array {
  return borrowCanonical(node).slice()
}

/** The canonical form of plain data. As in JSON.stringify, undefined members are dropped. */
export function canonicalText(value: unknown): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value) ?? 'null'
  if (Array.isArray(value)) return `[${value.map(canonicalText).join(',')}]`
  let members = ''
  for (const key of Object.keys(value).sort()) {
    const member = (value as Record<string, unknown>)[key]
    if (member !== undefined) members += `${members && ','}${JSON.stringify(key)}:${canonicalText(member)}`
  }
  return `{${members}}`
}
