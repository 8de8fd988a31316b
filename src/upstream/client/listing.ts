import { Refusal } from '../../policy/refusal.ts'
import { newId } from '../../store/ids.ts'
import type { Server } from '../../store/registry/entities.ts'
import { type JsonNode, readJson } from '../../wire/json.ts'
import { isModern, VERSION_HEADER } from '../../wire/mcp.ts'
import { memberReader, RpcError } from '../../wire/members.ts'
import { isUnreadable } from '../../wire/rpc.ts'
import { unusable } from '../failures.ts'
import type { Failed, Outcome, OutgoingRequest } from '../route.ts'
import type { HeaderMap } from '../transport.ts'

export const MAX_PAGES = 200

/** On whose behalf the gateway asks a question of its own. */
export interface ClientIdentity {
  keyId: string
  headers: HeaderMap
  /** The JSON text of `_meta`, which every request needs from 2026-07-28 on. */
  meta?: string
}

/** `params` holds JSON texts. */
export function ownRequest(
  { keyId, headers, meta }: ClientIdentity,
  method: string,
  params: Record<string, string | undefined> = {},
): OutgoingRequest {
  const members = Object.entries({ ...params, _meta: meta }).flatMap(([name, json]) =>
    json ? `"${name}":${json}` : [],
  )
  const message = readJson(
    Buffer.from(`{"jsonrpc":"2.0","id":"${newId('sablegw')}","method":"${method}","params":{${members}}}`),
  )
  const own = Object.fromEntries(Object.entries(headers).filter(([name]) => !/^mcp-(method|name|param-)/.test(name)))
  if (isModern(headers[VERSION_HEADER])) own['mcp-method'] = method
  return { method: 'POST', headers: own, message, id: message.get('id'), edits: [], keyId, listening: false }
}

/** The result, or why there is none. A server's error text is left out, since it is not ours to vouch for. */
export function resultOf(server: Server, method: string, { response, failure }: Outcome): JsonNode | Refusal {
  if (failure) return failure
  if (response?.member === 'result') return response.body
  return unusable(server, `it answered ${method} with error ${Number(response?.body.get('code')?.text())}`)
}

const readToolPage = memberReader('tools', 'nextCursor')
const readTool = memberReader('name')

export function toolName(definition: JsonNode): string | undefined {
  return readTool(definition).name?.string()
}

/** Every page of a server's tools. An outcome comes back if a request failed, so that its status can be passed on. */
export async function listTools(
  server: Server,
  identity: ClientIdentity,
  ask: (outgoing: OutgoingRequest) => Promise<Outcome>,
): Promise<JsonNode[] | Failed> {
  let tools: JsonNode[] = []
  let bytes = 0
  const cursors = new Set<string | undefined>()
  for (let cursor: string | undefined; !cursors.has(cursor); ) {
    cursors.add(cursor)
    const outcome = await ask(ownRequest(identity, 'tools/list', { cursor }))
    // A server that has only prompts or resources.
    if (outcome.response?.member === 'error' && outcome.response.body.get('code')?.text() === '-32601') break
    const result = resultOf(server, 'tools/list', outcome)
    if (result instanceof Refusal) return { ...outcome, failure: result }
    try {
      const page = readToolPage(result)
      bytes += result.end - result.start
      if (page.tools?.type !== 'array') throw new RpcError('"tools" must be a list')
      if (cursors.size > MAX_PAGES || bytes > 4 * server.max_response_bytes)
        throw new RpcError('its list of tools is too long')
      tools = tools.concat(page.tools.items().filter((tool) => toolName(tool) !== undefined))
      cursor = page.nextCursor?.type === 'string' ? page.nextCursor.text() : undefined
    } catch (error) {
      if (!isUnreadable(error)) throw error
      return { ...outcome, response: undefined, failure: unusable(server, error.message) }
    }
  }
  return tools
}
