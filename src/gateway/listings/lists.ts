import { MAX_PAGES, ownRequest } from '../../upstream/client/listing.ts'
import type { Outcome } from '../../upstream/route.ts'
import type { JsonNode } from '../../wire/json.ts'
import { type Members, memberReader, RpcError } from '../../wire/members.ts'
import { type Edit, keepItems, removeMembers, replaceValue } from '../../wire/splice.ts'
import { answer } from '../answer.ts'
import { readingAnswer } from '../reading-answer.ts'
import type { Visit } from '../visit.ts'
import { identityFor } from './pin-check.ts'
import { noteDefinitions } from './pins.ts'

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

const readCaching = memberReader('cacheScope', 'ttlMs')

/** What one key may see is not for a shared cache, and a change of rules applies to the next request. */
export function privateCache({ response }: Outcome): Edit[] {
  const result = response?.member === 'result' ? response.body : undefined
  return [
    ['cacheScope', '"private"'],
    ['ttlMs', '0'],
  ].flatMap(([name, json]) => {
    const value = result?.get(name as string)
    return value ? replaceValue(value, json as string) : []
  })
}

/** Passes one page with only what the key may use. Some clients stop at an empty page, so those are skipped. */
export async function passList(visit: Visit): Promise<undefined> {
  const { gateway, request } = visit
  const method = request.method as string
  const { readPage } = LISTINGS[method] as Listing
  let cursor = request.params.cursor?.string()
  let outcome = await visit.forward()
  for (let pages = 1; outcome.response?.member === 'result'; pages++) {
    const result = outcome.response.body
    const { items, nextCursor } = readingAnswer(visit, () => {
      readCaching(result)
      const page = readPage(result)
      if (page.items?.type !== 'array') throw new RpcError('its list is missing')
      return { ...page, items: page.items }
    })
    const kept = await permittedItems(visit, method, items.items())
    const next = nextCursor?.string()
    const loops = next !== undefined && gateway.cursors.loops(visit, cursor, next)
    if (kept.size > 0 || next === undefined || loops || pages === MAX_PAGES) {
      const edits = [
        ...keepItems(items, ({ start }) => kept.has(start)),
        ...(loops ? removeMembers(result, ['nextCursor']) : []),
      ]
      return void answer(visit, outcome, [...edits, ...privateCache(outcome)])
    }
    cursor = next
    outcome = await visit.forward(ownRequest(identityFor(visit), method, { cursor: nextCursor?.text() }))
  }
  return void answer(visit, outcome)
}

/** Where the permitted items start in the answer's bytes. */
async function permittedItems(visit: Visit, method: string, items: JsonNode[]): Promise<Set<number>> {
  const { nameOf, permits } = LISTINGS[method] as Listing
  const { server, permissions } = visit.grant
  const names = readingAnswer(visit, () => items.map(nameOf))
  const accepted = method === 'tools/list' ? await acceptedTools(visit, items) : undefined
  const isShown = (name: string | undefined): boolean =>
    name !== undefined && permissions[permits](name) && (!server.pin || !accepted || accepted.has(name))
  return new Set(items.filter((_, index) => isShown(names[index])).map(({ start }) => start))
}

async function acceptedTools(visit: Visit, page: JsonNode[]): Promise<Set<string>> {
  const { gateway, grant } = visit
  // A pinned server's baseline is all of its pages, not the first.
  if (grant.server.pin && gateway.store.toolPins.fingerprints(grant.server.id).size === 0)
    await gateway.pins.accepted(visit)
  return noteDefinitions(gateway.store, grant.server, page)
}
