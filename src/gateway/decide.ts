import type { Decision, Permissions } from '../policy/permissions.ts'
import type { JsonNode } from '../wire/json.ts'
import { memberReader, RpcError } from '../wire/members.ts'
import { optionalObject } from '../wire/rpc.ts'
import type { McpRequest } from './request.ts'

const ALLOW: Decision = { verdict: 'allow', reason: 'It names nothing that rules apply to.' }
const NO_TASKS: Decision = {
  verdict: 'deny',
  reason: 'Tasks are not passed, as their results would have no receipt. Call the tool directly.',
}

const readRef = memberReader('type', 'name', 'uri')
const readFilter = memberReader('resourceSubscriptions', 'taskIds')

function required(node: JsonNode | undefined, name: string): string {
  const text = node?.string()
  if (text === undefined) throw new RpcError(`"${name}" must be a string`)
  return text
}

/** What the rules say of a request. Throws an `RpcError` if it does not say plainly what it asks for. */
export function decide(permissions: Permissions, { method, params, tool }: McpRequest): Decision | Promise<Decision> {
  if (params.task && params.task.type !== 'null') return NO_TASKS
  switch (method) {
    case 'tools/call':
      return permissions.decideTool(tool as string, params.arguments)
    case 'prompts/get':
      return permissions.decideRead('prompt', required(params.name, 'name'))
    case 'resources/read':
    case 'resources/subscribe':
      return permissions.decideRead('resource', required(params.uri, 'uri'))
    case 'completion/complete':
      return decideCompletion(permissions, params.ref)
    case 'subscriptions/listen':
      return decideListening(permissions, params.notifications)
    default:
      return ALLOW
  }
}

function decideCompletion(permissions: Permissions, ref: JsonNode | undefined): Decision {
  const { type, name, uri } = readRef(ref)
  if (type?.string() === 'ref/prompt') return permissions.decideRead('prompt', required(name, 'ref.name'))
  if (type?.string() === 'ref/resource') return permissions.decideRead('template', required(uri, 'ref.uri'))
  throw new RpcError('"ref.type" must be ref/prompt or ref/resource')
}

function decideListening(permissions: Permissions, filter: JsonNode | undefined): Decision {
  const listed = (node: JsonNode | undefined): JsonNode[] => {
    if (node && node.type !== 'array' && node.type !== 'null')
      throw new RpcError('a subscription filter must be a list')
    return node?.items() ?? []
  }
  const { resourceSubscriptions, taskIds } = readFilter(optionalObject(filter, 'notifications'))
  if (listed(taskIds).length > 0) return NO_TASKS
  const decisions = listed(resourceSubscriptions).map((uri) =>
    permissions.decideRead('resource', required(uri, 'resourceSubscriptions')),
  )
  return decisions.find(({ verdict }) => verdict !== 'allow') ?? ALLOW
}
