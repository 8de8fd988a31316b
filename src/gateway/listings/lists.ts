import { Refusal } from '../../policy/refusal.ts'
import type { Store } from '../../store/store.ts'
import { MAX_PAGES } from '../../upstream/client/listing.ts'
import { ownRequest } from '../../upstream/client/requests.ts'
import type { JsonNode } from '../../wire/json.ts'
import { type Members, memberReader, RpcError } from '../../wire/members.ts'
import { keepItems, removeMembers } from '../../wire/splice.ts'
import type { Call } from '../call.ts'
import { type Reply, readAnswer, type Stage } from '../stage.ts'
import { identityFor } from './ask-for-tools.ts'
import { Cursors } from './cursors.ts'
import type { AcceptedTools } from './pin-check.ts'
import { noteDefinitions } from './pins.ts'
import { type Filtered, filterOnce } from './repeated.ts'

interface Listing {
  readPage: (result: JsonNode) => { items: JsonNode | undefined; nextCursor: JsonNode | undefined }
  nameOf: (item: JsonNode) => string | undefined
  permits: 'listsTool' | 'listsPrompt' | 'listsResource' | 'listsTemplate'
}

function listing(member: string, identifier: string, permits: Listing['permits']): Listing {
  const readPage = memberReader<string>(member, 'nextCursor')
  const readItem = memberReader(identifier)
  const page = (members: Members<string>): ReturnType<Listing['readPage']> => ({
    items: members[member],
    nextCursor: members.nextCursor,
  })
  return {
    readPage: (result) => page(readPage(result)),
    nameOf: (item) => readItem(item)[identifier]?.string(),
    permits,
  }
}

const LISTINGS: Record<string, Listing> = {
  'tools/list': listing('tools', 'name', 'listsTool'),
  'prompts/list': listing('prompts', 'name', 'listsPrompt'),
  'resources/list': listing('resources', 'uri', 'listsResource'),
  'resources/templates/list': listing('resourceTemplates', 'uriTemplate', 'listsTemplate'),
}

/** Passes one page with only what the key may use. Some clients stop at an empty page, so those are skipped. */
export function filterListing(store: Store, acceptedTools: AcceptedTools): Stage {
  const cursors = new Cursors()

  async function notePage(call: Call, page: JsonNode[]): Promise<Set<string> | undefined> {
    const { server } = call.grant
    // A pinned server's baseline is all of its pages, not the first.
    if (server.pin && (await store.toolPins.fingerprints(server.id)).size === 0) await acceptedTools(call)
    const accepted = await noteDefinitions(store, server, page)
    return server.pin ? accepted : undefined
  }

  async function filter(call: Call, reply: Reply, list: JsonNode): Promise<Filtered | undefined> {
    const method = call.request.method as string
    const { nameOf, permits } = LISTINGS[method] as Listing
    const items = list.items()
    const names = readAnswer(call, reply, () => items.map(nameOf))
    if (!names) return undefined
    const accepted = method === 'tools/list' ? await notePage(call, items) : undefined
    const isShown = (name: string | undefined): boolean =>
      name !== undefined && call.grant.permissions[permits](name) && (accepted?.has(name) ?? true)
    const kept = new Set(items.filter((_, index) => isShown(names[index])).map(({ start }) => start))
    return { edits: keepItems(list, ({ start }) => kept.has(start)), isEmpty: kept.size === 0 }
  }

  return async (call, next) => {
    const method = call.request.method as string
    let cursor = call.request.params.cursor?.string()
    for (let pages = 1; ; pages++) {
      const answer = await next(call)
      if (answer instanceof Refusal || answer.outcome.response?.member !== 'result') return answer
      const result = answer.outcome.response.body
      const page = readAnswer(call, answer, () => {
        const { items: list, nextCursor } = (LISTINGS[method] as Listing).readPage(result)
        if (list?.type !== 'array') throw new RpcError('its list is missing')
        return { list, nextCursor }
      })
      if (!page) return answer
      const filterPage = (): Promise<Filtered | undefined> => filter(call, answer, page.list)
      const filtered = await (method === 'tools/list' ? filterOnce(call.grant, page.list, filterPage) : filterPage())
      if (!filtered) return answer

      const following = page.nextCursor?.string()
      const loops = following !== undefined && cursors.loops(call, cursor, following)
      if (!filtered.isEmpty || following === undefined || loops || pages === MAX_PAGES) {
        answer.edits = filtered.edits
        if (loops) answer.edits.push(...removeMembers(result, ['nextCursor']))
        return answer
      }
      cursor = following
      call.outgoing = ownRequest(identityFor(call), method, { cursor: page.nextCursor?.text() })
    }
  }
}
