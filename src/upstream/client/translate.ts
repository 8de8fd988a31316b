/** Carries a caller's request into the gateway's own session with a server, which may be of the other era. */
import { editedBuffer } from '../../wire/edited-bytes.ts'
import { type JsonNode, readJson } from '../../wire/json.ts'
import { encodeHeaderValue, isModern, META_PREFIX, TRACE_HEADERS, VERSION_HEADER } from '../../wire/mcp.ts'
import { argumentHeaders, type MirroredArgument } from '../../wire/mirrored-headers.ts'
import { type RpcResponse, readMessage } from '../../wire/rpc.ts'
import { type Edit, replaceValue, setMember } from '../../wire/splice.ts'
import type { OutgoingRequest } from '../route.ts'
import type { ClientIdentity } from './listing.ts'

const NEEDS_INPUT = JSON.stringify([
  { type: 'text', text: 'This tool needs further input, which only its own proxy URL can carry.' },
])

/** The caller's `_meta` loses what describes the caller, and gains what describes the gateway. */
function metaEdits(params: JsonNode, { meta: own }: ClientIdentity): Edit[] {
  const theirs = params.get('_meta')
  if (!theirs && !own) return []
  const kept = theirs?.entries().filter(([name]) => name !== 'sable_run_id' && !name.startsWith(META_PREFIX)) ?? []
  const members = kept.map(([name, value]) => `${JSON.stringify(name)}:${value.text()}`)
  return [setMember(params, '_meta', `{${own ? [...members, own.slice(1, -1)] : members}}`)]
}

/** `question.edits` must leave the id and `_meta` alone. */
export function translateRequest(
  outgoing: OutgoingRequest,
  identity: ClientIdentity,
  id: number,
  mirrored: Map<string, MirroredArgument[]>,
): OutgoingRequest {
  const original = outgoing.message as JsonNode
  const edits = [
    ...outgoing.edits,
    replaceValue(outgoing.id as JsonNode, String(id)),
    ...metaEdits(original.get('params') as JsonNode, identity),
  ]
  const message = readJson(editedBuffer(original.source, edits))
  const headers = { ...identity.headers }
  for (const name of TRACE_HEADERS) if (name in outgoing.headers) headers[name] = outgoing.headers[name] as string
  if (isModern(headers[VERSION_HEADER])) {
    const params = message.get('params')
    const tool = params?.get('name')?.string()
    headers['mcp-method'] = message.get('method')?.string() as string
    if (tool !== undefined) {
      headers['mcp-name'] = encodeHeaderValue(tool)
      Object.assign(headers, argumentHeaders(mirrored.get(tool) ?? [], params?.get('arguments')))
    }
  }
  return { ...outgoing, headers, message, id: message.get('id'), edits: [] }
}

/** Done before fingerprinting, so that the receipt covers what the caller gets. */
export function translateResponse(response: RpcResponse, callerIsModern: boolean): RpcResponse {
  const { member, body, node } = response
  const type = body.get('resultType')
  const edits: Edit[] = []
  if (member === 'result' && callerIsModern && !type) edits.push(setMember(body, 'resultType', '"complete"'))
  if (member === 'result' && !callerIsModern && type?.string() === 'input_required') {
    edits.push(replaceValue(body, `{"content":${NEEDS_INPUT},"isError":true}`))
  }
  return edits.length === 0 ? response : (readMessage(editedBuffer(node.source, edits)) as RpcResponse)
}
