import { type JsonNode, readJson } from '../../wire/json.ts'
import { printable } from '../../wire/printable.ts'

/** `- path: old value` or `+ path: new value`, with invisible characters made visible. */
export type DiffLine = `${'-' | '+'} ${string}`

/** Keeps the diff of a deep definition with long keys in proportion to its size. */
const MAX_PATH_LENGTH = 200

function compare(path: string, before: JsonNode | undefined, after: JsonNode | undefined): DiffLine[] {
  if (before?.type === 'object' && after?.type === 'object' && path.length <= MAX_PATH_LENGTH) {
    const [old, now] = [new Map(before.entries()), new Map(after.entries())]
    return [...new Set([...old.keys(), ...now.keys()])].flatMap((key) => {
      const step = /^[\w$-]+$/.test(key) ? key : JSON.stringify(key)
      return compare(path ? `${path}.${step}` : step, old.get(key), now.get(key))
    })
  }
  if (before?.text() === after?.text()) return []
  const line = (sign: '-' | '+', node: JsonNode | undefined): DiffLine[] =>
    node ? [`${sign} ${printable(`${path}: ${node.text()}`)}`] : []
  return [...line('-', before), ...line('+', after)]
}

/** The members in which two canonical definitions differ. Values are shown whole, as they were written. */
export function definitionDiff(accepted: string | null, seen: string): DiffLine[] {
  return compare('', readJson(Buffer.from(accepted ?? '{}')), readJson(Buffer.from(seen)))
}
