import { Refusal } from '../../policy/refusal.ts'
import type { Key } from '../../store/registry/entities.ts'
import type { OutgoingRequest } from '../../upstream/route.ts'
import type { HeaderMap } from '../../upstream/transport.ts'
import { foldCase } from '../../wire/fold-case.ts'
import { JsonError, JsonNode, readJson } from '../../wire/json.ts'
import {
  CAPABILITIES_META,
  headerValueMatches,
  isModern,
  SESSION_HEADER,
  VERSION_HEADER,
  VERSION_META,
} from '../../wire/mcp.ts'
import { type Members, memberReader, RpcError } from '../../wire/members.ts'
import { ARGUMENT_HEADER } from '../../wire/mirrored-headers.ts'
import { asMessage, isId, isUnreadable, optionalObject, type RpcMessage } from '../../wire/rpc.ts'
import { removeMembers } from '../../wire/splice.ts'
import { MAX_NAME_BYTES, SECOND_READING } from '../../wire/tool-name.ts'
import type { Caller } from '../answer/caller.ts'
import { SpecifiedRefusal } from '../answer/refusal-form.ts'
import { withoutRefusedExtensions } from './extensions.ts'
import { isNotification, methodKind } from './methods.ts'
import { ambiguous } from './read-http.ts'

const PARAMS = [
  'name',
  'arguments',
  '_meta',
  'uri',
  'ref',
  'task',
  'cursor',
  'requestId',
  'requestState',
  'inputResponses',
  'notifications',
  'taskId',
  'level',
] as const
const readParams = memberReader(...PARAMS)
const readMeta = memberReader('sable_run_id', VERSION_META, CAPABILITIES_META)

type Owner = Pick<Key, 'id' | 'root_id'>

/** A request with exactly one reading. */
export interface McpRequest {
  /** What goes upstream. */
  outgoing: OutgoingRequest
  message: RpcMessage | undefined
  /** Undefined for a GET, a DELETE and a reply. */
  method: string | undefined
  params: Members<(typeof PARAMS)[number]>
  /** Set for `tools/call` alone. */
  tool: string | undefined
  runId: string | null
  isModern: boolean
  /** By `performance.now`. */
  receivedAt: number
}

/** Lets even a refusal carry the request's id, in the form that this kind of caller expects. */
export function addressAnswer(caller: Caller, node: JsonNode, headers: object): void {
  const id = node.get('id')
  const method = node.get('method')
  if (!isId(id) || !method) return
  caller.id = id.text()
  // A client of 2025-03-26 sends no version.
  caller.isMcpClient = VERSION_HEADER in headers || SESSION_HEADER in headers || method.string() === 'initialize'
}

export function readRequest(
  verb: OutgoingRequest['method'],
  headers: HeaderMap,
  body: Buffer | JsonNode,
  key: Owner,
  caller: Caller,
): McpRequest | Refusal {
  try {
    if (verb !== 'POST' && (body as Buffer).length > 0) throw new RpcError(`a ${verb} may have no body`)
    const node = body instanceof JsonNode ? body : verb === 'POST' ? readJson(body) : undefined
    if (node) addressAnswer(caller, node, headers)
    const request = interpret(verb, headers, node && asMessage(node), key)
    caller.isModern = request.isModern
    return checkHeaders(request) ?? request
  } catch (error) {
    return unreadable(error)
  }
}

/** The refusal of a request that could not be read. Any other error is thrown on. */
export function unreadable(error: unknown): Refusal {
  if (!isUnreadable(error)) throw error
  const { code, message } = ambiguous(error.message)
  const isMalformed = error instanceof JsonError && error.reason === 'syntax'
  return new SpecifiedRefusal(code, message, isMalformed ? { rpcCode: -32700 } : {})
}

/** A `tools/call` that came by no URL, read as strictly as one that did. */
export function toolCallRequest(key: Owner, tool: string, args: JsonNode, caller: Caller): McpRequest | Refusal {
  const params = `{"name":${JSON.stringify(tool)},"arguments":${args.text()}}`
  const body = Buffer.from(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${params}}`)
  return readRequest('POST', {}, body, key, caller)
}

/** Throws an `RpcError` for a message with more than one reading. */
export function interpret(
  verb: OutgoingRequest['method'],
  headers: HeaderMap,
  message: RpcMessage | undefined,
  key: Owner,
): McpRequest {
  const method = message?.method
  const params = readParams(message?.method === undefined ? undefined : message.params)
  const metaNode = optionalObject(params._meta, '_meta')
  const meta = readMeta(metaNode)
  const id = method === undefined ? undefined : message?.id
  if (method !== undefined) checkMethod(method, id)
  if (method === 'tools/call') optionalObject(params.arguments, 'arguments')
  const modern = isModern(headers[VERSION_HEADER]) || meta[VERSION_META] !== undefined
  if (modern) delete headers[SESSION_HEADER]
  const edits = metaNode && meta.sable_run_id ? removeMembers(metaNode, ['sable_run_id']) : []
  if (meta[CAPABILITIES_META]) edits.push(...withoutRefusedExtensions(meta[CAPABILITIES_META]))
  const listening = verb === 'GET' || method === 'subscriptions/listen'
  return {
    outgoing: {
      method: verb,
      headers,
      message: message?.node,
      id,
      edits,
      keyId: key.id,
      rootId: key.root_id,
      listening,
    },
    message,
    method,
    params,
    tool: method === 'tools/call' ? readName(params.name, "the tool's name", SECOND_READING) : undefined,
    runId:
      meta.sable_run_id && meta.sable_run_id.type !== 'null'
        ? readName(meta.sable_run_id, '"sable_run_id"', /[\p{Cc}\p{Cs}]/u)
        : null,
    isModern: modern,
    receivedAt: performance.now(),
  }
}

function checkMethod(method: string, id: JsonNode | undefined): void {
  if (!methodKind(method)) {
    if (/[\s\p{Cc}]/u.test(method)) throw new RpcError('its method holds white space or a control character')
    if (methodKind(foldCase(method))) throw new RpcError('its method differs from a known one only in case')
  } else if (isNotification(method) !== (id === undefined)) {
    throw new RpcError(id ? 'a notification may have no id' : `${method} needs an id`)
  }
}

function readName(node: JsonNode | undefined, what: string, forbidden: RegExp): string {
  const name = node?.string()
  if (!name) throw new RpcError(`${what} must be a string that is not empty`)
  if (name.length > MAX_NAME_BYTES / 3 && Buffer.byteLength(name) > MAX_NAME_BYTES) {
    throw new RpcError(`${what} is over ${MAX_NAME_BYTES} bytes`)
  }
  if (forbidden.test(name)) throw new RpcError(`${what} holds a control character, or white space at an end`)
  return name
}

/** The value that `Mcp-Name` repeats, for the methods that have one. */
function subjectOf({ method, params, isModern }: McpRequest): JsonNode | undefined {
  if (method === 'tools/call' || method === 'prompts/get') return params.name
  if (method === 'resources/read') return params.uri
  return method && methodKind(method, isModern) === 'task' ? params.taskId : undefined
}

/** A router behind the gateway may act on these headers, so they must say what the body says, or else are dropped. */
function checkHeaders(request: McpRequest): Refusal | undefined {
  const { outgoing, method, tool, isModern } = request
  const { headers } = outgoing
  if (tool === undefined) for (const name in headers) if (name.startsWith(ARGUMENT_HEADER)) delete headers[name]

  function check(name: string, header: string, value: JsonNode | string | undefined): Refusal | undefined {
    const given = headers[header]
    if (value === undefined) return void (given !== undefined && delete headers[header])
    if (given === undefined && !(isModern && outgoing.id)) return undefined
    const text = typeof value === 'string' ? value : value.string()
    if (given !== undefined && text !== undefined && headerValueMatches(given, text)) return undefined
    return new Refusal('header_mismatch', `The ${name} header is missing or differs from the body. Make them agree.`)
  }
  return check('Mcp-Method', 'mcp-method', method) ?? check('Mcp-Name', 'mcp-name', subjectOf(request))
}
