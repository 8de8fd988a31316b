import { setImmediate } from 'node:timers/promises'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import type { ListKind } from '../../upstream/client/listing.ts'
import { readJson } from '../../wire/json.ts'
import { editedValue } from '../../wire/object-text.ts'
import { replaceValue } from '../../wire/splice.ts'
import { appUris } from '../listings/definition.ts'
import { IDENTIFIERS, type Item, LIST_KINDS, type Listing } from '../listings/listing.ts'
import type { ToolIndex } from '../search/tool-index.ts'
import { exposedName, exposedUri } from './names.ts'

const COMMA = Buffer.from(',')

export interface ExposedItem extends Omit<Item, 'json'> {
  /** Where its JSON lies in the list's bytes, with the comma before it. */
  start: number
  end: number
  hasApp: boolean
  needsTask: boolean
}

/** One list of a server's under the names of the one URL, written out once for all keys. */
export class ExposedList {
  readonly items: ExposedItem[] = []
  readonly digest: string
  readonly #bytes: Buffer

  constructor(server: string, kind: ListKind, items: Item[]) {
    const identifier = IDENTIFIERS[kind]
    const expose = identifier === 'name' ? exposedName : exposedUri
    const parts: Uint8Array[] = []
    let start = 0
    for (const { id, json, fp } of items) {
      const node = readJson(Buffer.from(json))
      const apps = appUris(node)
      const edits = [
        replaceValue(node.get(identifier) ?? node, JSON.stringify(expose(server, id))),
        ...apps.map((uri) => replaceValue(uri, JSON.stringify(exposedUri(server, uri.string() as string)))),
      ]
      const bytes = editedValue(node, edits)
      const needsTask = node.get('execution')?.get('taskSupport')?.string() === 'required'
      this.items.push({ id, fp, start, end: start + 1 + bytes.length, hasApp: apps.length > 0, needsTask })
      parts.push(COMMA, bytes)
      start += 1 + bytes.length
    }
    this.#bytes = Buffer.concat(parts)
    this.digest = nodeCrypto.sha256(this.#bytes)
  }

  /** The JSON of the chosen items, each after a comma. Neighbours share a slice, and nothing is copied. */
  slices(chosen: boolean[]): Buffer[] {
    const slices: Buffer[] = []
    let runStart = 0
    for (const [position, { start, end }] of this.items.entries()) {
      if (!chosen[position]) continue
      if (!chosen[position - 1]) runStart = start
      if (!chosen[position + 1]) slices.push(this.#bytes.subarray(runStart, end))
    }
    return slices
  }

  json(position: number): Buffer {
    const { start, end } = this.items[position] as ExposedItem
    return this.#bytes.subarray(start + 1, end)
  }
}

const isWrapped = (tool: string): boolean =>
  tool.includes('"result"') &&
  readJson(Buffer.from(tool)).get('outputSchema')?.get('properties')?.keys().join() === 'result'

/** A server's listing as the one URL offers it. */
export class ExposedListing {
  readonly digest: string
  readonly instructions: string | undefined
  /** Whether it may have put an output that is not an object under `result`, as clients before 2026-07-28 need. */
  readonly hasWrappedOutputs: boolean
  readonly lists: Record<ListKind, ExposedList>
  readonly #server: string
  #index: ToolIndex | undefined

  constructor(server: string, listing: Listing) {
    this.#server = server
    this.digest = listing.digest
    this.instructions = listing.instructions
    this.hasWrappedOutputs = listing.tools.some(({ json }) => isWrapped(json))
    const lists = LIST_KINDS.map((kind) => [kind, new ExposedList(server, kind, listing[kind])])
    this.lists = Object.fromEntries(lists)
  }

  /** Built at the first search. */
  async index(): Promise<ToolIndex> {
    if (this.#index) return this.#index
    const { ToolIndex } = await import('../search/tool-index.ts')
    // Other requests are served between one server's index and the next.
    await setImmediate()
    const { tools } = this.lists
    this.#index ??= new ToolIndex(
      this.#server,
      tools.items.map(({ id }, position) => ({ name: id, definition: readJson(tools.json(position)) })),
    )
    return this.#index
  }
}
