/** All that a server says of itself to one kind of client, as it is kept on record. */
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import type { Server } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import type { ListKind } from '../../upstream/client/listing.ts'
import type { ServerListing } from '../../upstream/client/read-listing.ts'
import { readJson } from '../../wire/json.ts'
import { isCallableName } from '../../wire/tool-name.ts'
import { pinnedDefinition } from './definition.ts'

/** Each list by the member that names its items. */
export const IDENTIFIERS = {
  tools: 'name',
  prompts: 'name',
  resources: 'uri',
  resourceTemplates: 'uriTemplate',
} as const

export const LIST_KINDS: ListKind[] = Object.keys(IDENTIFIERS) as ListKind[]

export interface Item {
  /** Its name, URI or URI template. */
  id: string
  json: string
  /** A tool's fingerprint, to compare with its pin. */
  fp?: string
}

export interface ToolNote {
  tool: string
  note: string
}

/** Fit for any client to read. */
export interface Listing extends Record<ListKind, Item[]> {
  /** Of what the server gave. */
  digest: string
  instructions: string | undefined
  notes: ToolNote[]
}

export function digestOf(given: ServerListing): string {
  const lists = LIST_KINDS.map((kind) => nodeCrypto.sha256(Buffer.concat(given[kind].map((item) => item.bytes()))))
  return nodeCrypto.sha256(JSON.stringify([given.instructions, lists]))
}

/** A list that the server failed to give stays as it was in `earlier`. */
export async function adaptListing(given: ServerListing, earlier: Listing | undefined): Promise<Listing> {
  const { adapt } = await import('./adapt.ts')
  const notes: ToolNote[] = []
  const itemsOf = (kind: ListKind): Item[] => {
    if (earlier && given.failed.includes(kind)) return earlier[kind]
    const items = new Map<string, Item>()
    for (const node of given[kind]) {
      const id = node.get(IDENTIFIERS[kind])?.string()
      if (id === undefined) continue
      const note = (text: string): unknown => kind === 'tools' && notes.push({ tool: id, note: text })
      if (items.has(id)) note('Listed twice; the second is left out.')
      else if (kind === 'tools' && !isCallableName(id)) note('Left out, since its name could be read in two ways.')
      else {
        const [json, mended] = adapt(kind, node, id)
        if (mended.length > 0) note(`Adapted, since clients would reject its ${mended.join(' and ')}.`)
        items.set(id, { id, json, ...(kind === 'tools' && { fp: pinnedDefinition(node).fp }) })
      }
    }
    return [...items.values()]
  }
  return {
    ...(Object.fromEntries(LIST_KINDS.map((kind) => [kind, itemsOf(kind)])) as Record<ListKind, Item[]>),
    digest: digestOf(given),
    instructions: given.instructions,
    notes,
  }
}

/** The tools alone, as they were last seen. A store of the first release has nothing more on record. */
export async function listingOfPins(store: Store, server: Server): Promise<Listing> {
  const tools = (await store.toolPins.of(server.id)).map(({ seen }) => readJson(Buffer.from(seen)))
  const rest = { prompts: [], resources: [], resourceTemplates: [], instructions: undefined, failed: [] }
  return adaptListing({ tools, ...rest }, undefined)
}
