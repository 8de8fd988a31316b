import type { JsonNode } from '../../wire/json.ts'
import type { Edit } from '../../wire/splice.ts'
import type { Grant } from '../access.ts'

/** How a list is cut down for one key. */
export interface Filtered {
  edits: Edit[]
  isEmpty: boolean
}

interface Last {
  list: Uint8Array
  /** With offsets from the start of the list, since the answers around it differ. */
  byPermissions: WeakMap<Grant['permissions'], Filtered>
}

/** A server is read anew whenever the rules or its definitions on record change, and its entry goes with it. */
const lastLists = new WeakMap<Grant['server'], Last>()

const shifted = (edits: Edit[], by: number): Edit[] =>
  edits.map(({ start, end, insert }) => ({ start: start + by, end: end + by, insert }))

/** A server's list seldom changes, and comparing its bytes with the last costs far less than reading each item. */
export async function filterOnce(
  { server, permissions }: Grant,
  list: JsonNode,
  filter: () => Promise<Filtered | undefined>,
): Promise<Filtered | undefined> {
  let last = lastLists.get(server)
  if (!last || Buffer.compare(last.list, list.bytes()) !== 0)
    last = { list: list.bytes(), byPermissions: new WeakMap() }
  lastLists.set(server, last)
  const known = last.byPermissions.get(permissions)
  if (known) return { ...known, edits: shifted(known.edits, list.start) }
  const filtered = await filter()
  if (filtered) last.byPermissions.set(permissions, { ...filtered, edits: shifted(filtered.edits, -list.start) })
  return filtered
}
