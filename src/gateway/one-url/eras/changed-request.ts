import type { OutgoingRequest } from '../../../upstream/route.ts'
import { editedBuffer } from '../../../wire/edited-bytes.ts'
import { type JsonNode, readJson } from '../../../wire/json.ts'
import { withMembers } from '../../../wire/object-text.ts'

/** The request with these params set, or removed where their JSON text is undefined. */
export function withParams(outgoing: OutgoingRequest, changes: Record<string, string | undefined>): OutgoingRequest {
  const original = readJson(editedBuffer((outgoing.message as JsonNode).source, outgoing.edits))
  const text = withMembers(original, { params: withMembers(original.get('params'), changes) })
  const message = readJson(Buffer.from(text))
  return { ...outgoing, message, id: message.get('id'), edits: [] }
}
