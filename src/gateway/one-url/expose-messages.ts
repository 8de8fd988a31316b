/** Puts the resource URIs and task ids in a server's messages under the names of the one URL. */
import { editedBuffer } from '../../wire/edited-bytes.ts'
import type { JsonNode } from '../../wire/json.ts'
import { META_PREFIX } from '../../wire/mcp.ts'
import { type RpcMessage, type RpcRequest, type RpcResponse, readMessage } from '../../wire/rpc.ts'
import { type Edit, replaceValue, setMember } from '../../wire/splice.ts'
import { appUris } from '../listings/definition.ts'

export const RELATED_TASK_META: string = `${META_PREFIX}related-task`
const OLD_RESOURCE_NOT_FOUND = '-32002'

export interface Renaming {
  uri(uri: string): string
  taskId(taskId: string): string
}

type Nodes = (JsonNode | undefined)[]

export const edited = <Message extends RpcMessage>(message: Message, edits: Edit[]): Message =>
  edits.length === 0 ? message : (readMessage(editedBuffer(message.node.source, edits)) as Message)

export const renamed = (nodes: Nodes, rename: (text: string) => string): Edit[] =>
  nodes.flatMap((node) => {
    const text = node?.string()
    return node && text !== undefined ? replaceValue(node, JSON.stringify(rename(text))) : []
  })

/** Those of links and embedded resources, in one content block or a list of them. */
function contentUris(content: JsonNode | undefined): Nodes {
  if (content?.type === 'array') return content.items().flatMap(contentUris)
  const type = content?.get('type')?.string()
  if (type === 'resource_link') return [content?.get('uri')]
  return type === 'resource' ? [content?.get('resource')?.get('uri')] : []
}

const each = (list: JsonNode | undefined, find: (item: JsonNode) => Nodes): Nodes => list?.items().flatMap(find) ?? []

function resultUris(method: string, result: JsonNode | undefined): Nodes {
  if (!result) return []
  if (method === 'resources/read') return each(result.get('contents'), (item) => [item.get('uri')])
  if (method === 'prompts/get') return each(result.get('messages'), (message) => contentUris(message.get('content')))
  if (method === 'tasks/get') return resultUris('tools/call', result.get('result'))
  return [...contentUris(result.get('content')), ...appUris(result)]
}

const taskIds = (holder: JsonNode | undefined): Nodes => [
  holder?.get('_meta')?.get(RELATED_TASK_META)?.get('taskId'),
  holder?.get('task')?.get('taskId'),
]

/** What a client of one era needs in an answer from a server of the other. */
function eraEdits(method: string, { member, body }: RpcResponse, isModern: boolean): Edit[] {
  if (member === 'error') {
    const code = body.get('code')
    return isModern && code?.text() === OLD_RESOURCE_NOT_FOUND ? [replaceValue(code, '-32602')] : []
  }
  if (isModern) {
    const lacksCaching = method === 'resources/read' && body.get('contents') && !body.get('ttlMs')
    return lacksCaching ? [setMember(body, 'ttlMs', '0'), setMember(body, 'cacheScope', '"private"')] : []
  }
  // Before 2026-07-28 it had to be an object.
  const structured = body.get('structuredContent')
  return structured && structured.type !== 'object' ? [replaceValue(structured, `{"result":${structured.text()}}`)] : []
}

/** Done before fingerprinting, so that the receipt covers what the caller gets. */
export function exposeResponse(method: string, response: RpcResponse, names: Renaming, isModern: boolean): RpcResponse {
  const result = response.member === 'result' ? response.body : undefined
  const isTask = method.startsWith('tasks/') || result?.get('resultType')?.string() === 'task'
  const ids = [...taskIds(result), ...(isTask ? [result?.get('taskId')] : [])]
  return edited(response, [
    ...renamed(resultUris(method, result), names.uri),
    ...renamed([...ids, ...each(result?.get('tasks'), (task) => [task.get('taskId')])], names.taskId),
    ...eraEdits(method, response, isModern),
  ])
}

export function exposeEvent(event: RpcRequest, names: Renaming): RpcRequest {
  const { method, params } = event
  const ids = [...taskIds(params), method === 'notifications/tasks/status' ? params?.get('taskId') : undefined]
  const uris = method === 'notifications/resources/updated' ? [params?.get('uri')] : []
  return edited(event, [...renamed(uris, names.uri), ...renamed(ids, names.taskId)])
}
