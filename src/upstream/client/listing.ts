import { Refusal } from '../../policy/refusal.ts'
import type { Server } from '../../store/registry/entities.ts'
import type { JsonNode } from '../../wire/json.ts'
import { memberReader, RpcError } from '../../wire/members.ts'
import { isUnreadable } from '../../wire/rpc.ts'
import { unusable } from '../failures.ts'
import type { Failed, Outcome, OutgoingRequest } from '../route.ts'
import { type ClientIdentity, errorCode, METHOD_NOT_FOUND, ownRequest, type Params, resultOf } from './requests.ts'

export const MAX_PAGES = 200

/** By the member of the result that holds the items. */
const LIST_METHODS = {
  tools: 'tools/list',
  prompts: 'prompts/list',
  resources: 'resources/list',
  resourceTemplates: 'resources/templates/list',
}

export type ListKind = keyof typeof LIST_METHODS

const readTool = memberReader('name')

export function toolName(definition: JsonNode): string | undefined {
  return readTool(definition).name?.string()
}

/** Every page of a listing. An outcome comes back if a request failed, so that its status can be passed on. */
export async function listAll(
  server: Server,
  kind: ListKind,
  request: (method: string, params: Params) => Promise<Outcome>,
): Promise<JsonNode[] | Failed> {
  const method = LIST_METHODS[kind]
  const readPage = memberReader(kind, 'nextCursor')
  let items: JsonNode[] = []
  let bytes = 0
  const cursors = new Set<string | undefined>()
  for (let cursor: string | undefined; !cursors.has(cursor); ) {
    cursors.add(cursor)
    const outcome = await request(method, { cursor })
    if (errorCode(outcome) === METHOD_NOT_FOUND) break
    const result = resultOf(server, method, outcome)
    if (result instanceof Refusal) return { ...outcome, failure: result }
    try {
      const { [kind]: page, nextCursor } = readPage(result)
      bytes += result.end - result.start
      // Go writes an empty list as null.
      if (page?.type !== 'array' && page?.type !== 'null') throw new RpcError(`"${kind}" must be a list`)
      if (cursors.size > MAX_PAGES || bytes > 4 * server.max_response_bytes)
        throw new RpcError(`its list of ${kind} is too long`)
      items = items.concat(page.items().filter((item) => kind !== 'tools' || toolName(item) !== undefined))
      cursor = nextCursor?.type === 'string' ? nextCursor.text() : undefined
    } catch (error) {
      if (!isUnreadable(error)) throw error
      return { ...outcome, response: undefined, failure: unusable(server, error.message) }
    }
  }
  return items
}

/** The tools that a server lists within a caller's own session. */
export const listTools = (
  server: Server,
  identity: ClientIdentity,
  ask: (outgoing: OutgoingRequest) => Promise<Outcome>,
): Promise<JsonNode[] | Failed> => listAll(server, 'tools', (...request) => ask(ownRequest(identity, ...request)))
