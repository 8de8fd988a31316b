/** Puts the resource URIs and task ids in a server's messages under the names of the one URL. */
import { editedBuffer } from '../../wire/edited-bytes.ts'
import type { JsonNode } from '../../wire/json.ts'
import { META_PREFIX } from '../../wire/mcp.ts'
import { type RpcMessage, type RpcRequest, type RpcResponse, readMessage } from '../../wire/rpc.ts'
import { type Edit, replaceValue, setMember } from '../../wire/splice.ts'
import { appUris } from '../listings/definition.ts'
import { readTaskId } from './names.ts'

const RELATED_TASK_META = `${META_PREFIX}related-task`
const OLD_RESOURCE_NOT_FOUND = '-32002'

export interface Renaming {
  uri(uri: string): string
  taskId(taskId: string): string
}

export const edited = <Message extends RpcMessage>(message: Message, edits: Edit[]): Message =>
  edits.length === 0 ? message : (readMessage(editedBuffer(message.node.source, edits)) as Message)

/** Collects the edits that rename what a message holds. Every answer passes here, and most hold nothing. */
class Renamer {
  readonly edits: Edit[] = []
  readonly #names: Renaming

  constructor(names: Renaming) {
    this.#names = names
  }

  rename(kind: keyof Renaming, node: JsonNode | undefined): void {
    if (node?.type === 'string')
      this.edits.push(replaceValue(node, JSON.stringify(this.#names[kind](node.string() as string))))
  }

  /** One content block, or a list of them. */
  content(content: JsonNode | undefined): void {
    if (content?.type === 'array') for (const block of content.items()) this.content(block)
    const type = content?.get('type')?.string()
    if (type === 'resource_link') this.rename('uri', content?.get('uri'))
    else if (type === 'resource') this.rename('uri', content?.get('resource')?.get('uri'))
  }

  meta(holder: JsonNode): void {
    const meta = holder.get('_meta')
    if (!meta) return
    this.rename('taskId', meta.get(RELATED_TASK_META)?.get('taskId'))
    for (const uri of appUris(holder)) this.rename('uri', uri)
  }

  result(method: string, result: JsonNode): void {
    const items = (name: string): JsonNode[] => result.get(name)?.items() ?? []
    this.meta(result)
    this.content(result.get('content'))
    this.rename('taskId', result.get('task')?.get('taskId'))
    if (method === 'resources/read') for (const item of items('contents')) this.rename('uri', item.get('uri'))
    else if (method === 'prompts/get') for (const message of items('messages')) this.content(message.get('content'))
    else if (method === 'tasks/list') for (const task of items('tasks')) this.rename('taskId', task.get('taskId'))
    else if (method.startsWith('tasks/') || result.get('resultType')?.string() === 'task') {
      this.rename('taskId', result.get('taskId'))
      const inlined = method === 'tasks/get' && result.get('result')
      if (inlined) this.result('tools/call', inlined)
    }
  }
}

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

/** They are made before fingerprinting, so that the receipt covers what the caller gets. */
export function responseEdits(method: string, response: RpcResponse, names: Renaming, isModern: boolean): Edit[] {
  const renamer = new Renamer(names)
  if (response.member === 'result') renamer.result(method, response.body)
  return renamer.edits.concat(eraEdits(method, response, isModern))
}

export function exposeEvent(event: RpcRequest, names: Renaming): RpcRequest {
  const { method, params } = event
  const renamer = new Renamer(names)
  if (params) renamer.meta(params)
  if (method === 'notifications/tasks/status') renamer.rename('taskId', params?.get('taskId'))
  if (method === 'notifications/resources/updated') renamer.rename('uri', params?.get('uri'))
  return edited(event, renamer.edits)
}

/** A client's reply names its task as the one URL does, and the server knows only its own id. */
export function withOwnTaskId(reply: RpcResponse): RpcResponse {
  const renamer = new Renamer({ uri: (uri) => uri, taskId: (taskId) => readTaskId(taskId)?.[1] ?? taskId })
  renamer.meta(reply.body)
  return edited(reply, renamer.edits)
}
