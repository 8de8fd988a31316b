/** Carries a caller's request into the gateway's own session with a server, which may be of the other era. */
import { readEdited } from '../../receipts/large/read-edited.ts'
import type { JsonNode } from '../../wire/json.ts'
import { CAPABILITIES_META, META_PREFIX, VERSION_META } from '../../wire/mcp.ts'
import { asMessage, type RpcResponse } from '../../wire/rpc.ts'
import { type Edit, replaceValue, setMember } from '../../wire/splice.ts'
import type { OutgoingRequest } from '../route.ts'

const LOG_LEVEL_META = `${META_PREFIX}logLevel`
/** What describes the caller, or is meant for the gateway. */
const CALLERS_META = ['sable_run_id', VERSION_META, CAPABILITIES_META, `${META_PREFIX}clientInfo`]

interface SessionTerms {
  /** An id that no other request in the session has. */
  id: number
  /** JSON texts, for a server of 2026-07-28. */
  meta: string | undefined
  logLevel: string | undefined
}

function metaEdits(request: JsonNode, { meta, logLevel }: SessionTerms): Edit[] {
  const params = request.get('params')
  const theirs = params?.get('_meta')
  if (!theirs && !meta) return []
  const kept = theirs?.entries().filter(([name]) => !CALLERS_META.includes(name) && (meta || name !== LOG_LEVEL_META))
  const members = kept?.map(([name, value]) => `${JSON.stringify(name)}:${value.text()}`) ?? []
  if (meta) members.push(meta.slice(1, -1))
  if (meta && logLevel && !theirs?.get(LOG_LEVEL_META)) members.push(`"${LOG_LEVEL_META}":${logLevel}`)
  return params?.type === 'object'
    ? [setMember(params, '_meta', `{${members}}`)]
    : [setMember(request, 'params', `{"_meta":{${members}}}`)]
}

/** The message to send. `outgoing.edits` must leave the id and `_meta` alone. */
export function translateRequest(
  { message, id, edits }: OutgoingRequest,
  terms: SessionTerms,
  owner: string,
): JsonNode | Promise<JsonNode> {
  const request = message as JsonNode
  const all = [...edits, replaceValue(id as JsonNode, String(terms.id)), ...metaEdits(request, terms)]
  return readEdited(request, all, owner)
}

/** From 2026-07-28 on, every result says what kind it is. */
export async function withResultType(response: RpcResponse, owner: string): Promise<RpcResponse> {
  const { member, body, node } = response
  if (member !== 'result' || body.get('resultType')) return response
  return asMessage(await readEdited(node, [setMember(body, 'resultType', '"complete"')], owner)) as RpcResponse
}
