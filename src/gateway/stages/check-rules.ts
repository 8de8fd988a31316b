import type { Decision, Permissions } from '../../policy/permissions.ts'
import { Refusal } from '../../policy/refusal.ts'
import type { JsonNode } from '../../wire/json.ts'
import { memberReader, RpcError } from '../../wire/members.ts'
import { optionalList, optionalObject } from '../../wire/rpc.ts'
import type { Call } from '../call.ts'
import type { McpRequest } from '../request/read-request.ts'
import type { Answer, Next, Stage } from '../stage.ts'

const ALLOW: Decision = { verdict: 'allow', reason: 'It names nothing that rules apply to.' }

const readRef = memberReader('type', 'name', 'uri')
const readFilter = memberReader('resourceSubscriptions')

/** Asks the rules of the server, the key, its ancestors and its mandate. */
export const checkRules: Stage = (call, next) => {
  const decision = decide(call.grant.permissions, call.request)
  // Only argument rules take a while, and an await for nothing would cost every call.
  return decision instanceof Promise ? decision.then((made) => follow(made, call, next)) : follow(decision, call, next)
}

function follow(decision: Decision, call: Call, next: Next): Answer | Promise<Answer> {
  call.decision = decision
  return decision.verdict === 'deny' ? new Refusal('policy_denied', decision.reason) : next(call)
}

/** Throws an `RpcError` if the request does not say plainly what it asks for. */
function decide(permissions: Permissions, { method, params, tool }: McpRequest): Decision | Promise<Decision> {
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

function required(node: JsonNode | undefined, name: string): string {
  const text = node?.string()
  if (text === undefined) throw new RpcError(`"${name}" must be a string`)
  return text
}

function decideCompletion(permissions: Permissions, ref: JsonNode | undefined): Decision {
  const { type, name, uri } = readRef(ref)
  if (type?.string() === 'ref/prompt') return permissions.decideRead('prompt', required(name, 'ref.name'))
  if (type?.string() === 'ref/resource') return permissions.decideRead('template', required(uri, 'ref.uri'))
  throw new RpcError('"ref.type" must be ref/prompt or ref/resource')
}

function decideListening(permissions: Permissions, filter: JsonNode | undefined): Decision {
  const uris = optionalList(
    readFilter(optionalObject(filter, 'notifications')).resourceSubscriptions,
    'resourceSubscriptions',
  )
  const decisions = uris.map((uri) => permissions.decideRead('resource', required(uri, 'resourceSubscriptions')))
  return decisions.find(({ verdict }) => verdict !== 'allow') ?? ALLOW
}
