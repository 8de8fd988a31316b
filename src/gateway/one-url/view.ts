/** What one session is offered: its key's servers, each with its listing and what the rules leave of it. */
import { Refusal } from '../../policy/refusal.ts'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import type { Fingerprints } from '../../store/registry/tool-pins.ts'
import type { Store } from '../../store/store.ts'
import type { ListKind } from '../../upstream/client/listing.ts'
import type { Access, Grant } from '../access.ts'
import type { Agent } from '../keys/agent.ts'
import { currentPins } from '../listings/pins.ts'
import type { Catalogue } from './catalogue.ts'
import type { ExposedItem, ExposedList, ExposedListing } from './exposed-listing.ts'
import type { Session } from './session.ts'
import { CHANGING_LISTS, type Stream } from './stream.ts'

const PERMITS = {
  tools: 'listsTool',
  prompts: 'listsPrompt',
  resources: 'listsResource',
  resourceTemplates: 'listsTemplate',
} as const

export interface ServerView {
  grant: Grant
  listing: ExposedListing
  /** Set for a pinned server. */
  pins: Map<string, Fingerprints> | undefined
}

export interface ViewParts {
  store: Store
  access: Access
  catalogue: Catalogue
}

export async function grantsOf(access: Access, agent: Agent): Promise<Grant[]> {
  const servers = (await access.servers()).filter((server) => agent.mayUse(server))
  const grants = await Promise.all(servers.map(({ id }) => access.grant(agent, id)))
  return grants.filter((grant): grant is Grant => !(grant instanceof Refusal))
}

/** With `waits`, a listing that is missing or under way is waited for. */
export async function viewOf(
  parts: ViewParts,
  session: Session,
  grants: Grant[],
  waits: boolean,
): Promise<ServerView[]> {
  const { store, catalogue } = parts
  const { profile } = session
  const onRecord = await catalogue.listings(grants, profile, waits)
  const views = grants.map(async (grant, index): Promise<ServerView[]> => {
    const link = session.links.get(grant.server.id)
    let listing =
      link?.session.upstream === grant.upstream ? await link.listing.or(onRecord[index], waits) : onRecord[index]
    const pins = grant.server.pin ? await currentPins(store, grant.server) : undefined
    const isSuperseded = ({ id, fp }: ExposedItem): boolean =>
      pins?.get(id)?.accepted_fp !== fp && pins?.get(id)?.accepted_fp === pins?.get(id)?.seen_fp
    // The operator has accepted a definition that came by another way than this listing.
    if (pins && waits && listing?.lists.tools.items.some(isSuperseded)) {
      await catalogue.refresh(grant, profile)
      ;[listing] = await catalogue.listings([grant], profile, false)
    }
    return listing ? [{ grant, listing, pins }] : []
  })
  return (await Promise.all(views)).flat()
}

/** For each list, what it came to under the latest rules that it was read by. A pin changes only with the revision. */
const lastPermitted = new WeakMap<ExposedList, { grant: Grant; chosen: boolean[] }>()

/** Which items of a list the key may use, by position. */
export function permitted({ grant, listing, pins }: ServerView, kind: ListKind): boolean[] {
  const { permissions, revision } = grant
  const list = listing.lists[kind]
  const last = lastPermitted.get(list)
  if (last?.grant.permissions === permissions && last.grant.revision === revision) return last.chosen
  const isAsPinned = ({ id, fp }: ExposedItem): boolean =>
    !pins || kind !== 'tools' || (pins.get(id)?.accepted_fp === fp && pins.get(id)?.seen_fp === fp)
  const chosen = list.items.map((item) => permissions[PERMITS[kind]](item.id) && isAsPinned(item))
  lastPermitted.set(list, { grant, chosen })
  return chosen
}

export const permittedItems = (view: ServerView, kind: ListKind): ExposedItem[] => {
  const chosen = permitted(view, kind)
  return view.listing.lists[kind].items.filter((_, position) => chosen[position])
}

/** By permissions, which last for one revision of the store. */
const listVersions = new WeakMap<object, WeakMap<ExposedListing, Stream['versions']>>()

function versionsOfServer(view: ServerView): Stream['versions'] {
  const { grant, listing } = view
  const ofKinds = (...kinds: ListKind[]): string =>
    kinds
      .map((kind) => {
        const chosen = permitted(view, kind)
        return chosen.includes(true) ? nodeCrypto.sha256(listing.lists[kind].digest + chosen.map(Number).join('')) : ''
      })
      .join('')
  const known = listVersions.get(grant.permissions) ?? new WeakMap()
  const versions = known.get(listing) ?? {
    tools: ofKinds('tools'),
    prompts: ofKinds('prompts'),
    resources: ofKinds('resources', 'resourceTemplates'),
  }
  listVersions.set(grant.permissions, known.set(listing, versions))
  return versions
}

export function versionsOf(views: ServerView[]): Stream['versions'] {
  const servers = views.map(versionsOfServer)
  const versions = CHANGING_LISTS.map((list) => [list, nodeCrypto.sha256(servers.map((it) => it[list]).join(''))])
  return Object.fromEntries(versions)
}

/** The instructions of the servers that offer the key anything, each under its name. */
export function instructionsOf(views: ServerView[]): string | undefined {
  const sections = views
    .filter((view) => view.listing.instructions && Object.values(versionsOfServer(view)).some(Boolean))
    .map(({ grant: { server }, listing }) => {
      return `# Server "${server.name}"\nThe names of its tools and prompts start with ${server.name}__ here.\n\n${listing.instructions}`
    })
  return sections.length > 0 ? sections.join('\n\n') : undefined
}
