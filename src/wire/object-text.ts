/** Builds objects from JSON texts, so that no value is parsed and written again. */
import type { JsonNode } from './json.ts'
import { applyEdits, type Edit } from './splice.ts'

/** A member whose text is undefined is left out. */
export const objectText = (members: Iterable<[name: string, json: string | undefined]>): string =>
  `{${[...members].flatMap(([name, json]) => (json === undefined ? [] : `${JSON.stringify(name)}:${json}`))}}`

/** An object with these members set, or removed where their text is undefined. */
export function withMembers(object: JsonNode | undefined, changes: Record<string, string | undefined>): string {
  const members = object?.entries().map(([name, value]): [string, string] => [name, value.text()]) ?? []
  return objectText(new Map([...members, ...Object.entries(changes)]))
}

/** One value of a document, with edits that all lie within it. */
export function editedValue(node: JsonNode, edits: Edit[]): Uint8Array {
  const shifted = edits.map((edit) => ({ ...edit, start: edit.start - node.start, end: edit.end - node.start }))
  return applyEdits(node.bytes(), shifted)
}
