/** RFC 8785 in UTF-8, except that a number which the RFC would round stays as written. See docs/receipts.md. */
import { CanonicalWriter } from './canonical-writer.ts'
import type { JsonNode } from './json.ts'

/** A larger value gets a writer of its own, so that the shared one never holds on to much memory. */
const MAX_SHARED_BYTES = 2 << 20
const sharedWriter = new CanonicalWriter()

/**
 * The canonical bytes after `prefix`, less the member whose value is `without`, in a buffer that the next call
 * overwrites. For hashing on the spot.
 */
export function borrowCanonical(node: JsonNode, without?: JsonNode, prefix = ''): Uint8Array {
  const writer = node.end - node.start > MAX_SHARED_BYTES ? new CanonicalWriter() : sharedWriter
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
