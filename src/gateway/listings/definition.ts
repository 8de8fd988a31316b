/** What of a tool's definition is pinned. */
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import { borrowCanonical } from '../../wire/canonical.ts'
import { type JsonNode, readJson } from '../../wire/json.ts'
import { editedValue } from '../../wire/object-text.ts'
import { removeMembers } from '../../wire/splice.ts'

/** A server names a tool's app only to clients that can show one. */
const APP_MEMBERS = ['ui', 'ui/resourceUri']

export interface Definition {
  name: string
  /** In canonical form. */
  text: string
  fp: string
}

function withoutApp(tool: JsonNode): JsonNode {
  const meta = tool.get('_meta')
  if (meta?.type !== 'object') return tool
  const isOnlyApp = meta.keys().every((name) => APP_MEMBERS.includes(name))
  const edits = isOnlyApp ? removeMembers(tool, ['_meta']) : removeMembers(meta, APP_MEMBERS)
  return readJson(editedValue(tool, edits))
}

/** Leaves out what differs with the client: the app, and `execution`, which depends on the protocol version. */
export function pinnedDefinition(listed: JsonNode): Definition {
  const tool = withoutApp(listed)
  const bytes = borrowCanonical(tool, tool.get('execution'))
  return { name: tool.get('name')?.string() ?? '', text: Buffer.from(bytes).toString(), fp: nodeCrypto.sha256(bytes) }
}

/** Where a tool's definition names the resource that holds its app. */
export function appUris(tool: JsonNode): JsonNode[] {
  const meta = tool.get('_meta')
  return [meta?.get('ui')?.get('resourceUri'), meta?.get('ui/resourceUri'), meta?.get('openai/outputTemplate')].filter(
    (uri): uri is JsonNode => uri?.string()?.startsWith('ui://') === true,
  )
}
