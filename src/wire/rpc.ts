import { JsonError, type JsonNode, readJson } from './json.ts'
import { memberReader, RpcError } from './members.ts'

export const isUnreadable = (error: unknown): error is JsonError | RpcError =>
  error instanceof JsonError || error instanceof RpcError

/** Null counts as absent. */
export function optionalObject(node: JsonNode | undefined, name: string): JsonNode | undefined {
  if (node?.type === 'object') return node
  if (node && node.type !== 'null') throw new RpcError(`"${name}" must be an object`)
  return undefined
}

/** Null counts as empty. */
export function optionalList(node: JsonNode | undefined, name: string): JsonNode[] {
  if (node && node.type !== 'array' && node.type !== 'null') throw new RpcError(`"${name}" must be a list`)
  return node?.items() ?? []
}

interface Envelope {
  node: JsonNode
  id: JsonNode | undefined
}

/** A request, or without an id a notification. */
export interface RpcRequest extends Envelope {
  method: string
  params: JsonNode | undefined
}

export interface RpcResponse extends Envelope {
  method: undefined
  member: 'result' | 'error'
  body: JsonNode
}

export type RpcMessage = RpcRequest | RpcResponse

const readEnvelope = memberReader('jsonrpc', 'id', 'method', 'params', 'result', 'error')

export const isId = (node: JsonNode | undefined): node is JsonNode & { type: 'string' | 'number' } =>
  node?.type === 'string' || node?.type === 'number'

/** Equal for ids that a peer may take for the same, such as `1` and `1.0`. */
export const idKey = (id: JsonNode): string => (id.type === 'string' ? `"${id.string()}` : String(Number(id.text())))

export function isSameId(one: JsonNode, other: JsonNode): boolean {
  let isSameText = one.end - one.start === other.end - other.start
  for (let at = 0; isSameText && one.start + at < one.end; at++) {
    isSameText = one.source[one.start + at] === other.source[other.start + at]
  }
  return isSameText || idKey(one) === idKey(other)
}

export const readMessage = (bytes: Uint8Array): RpcMessage => asMessage(readJson(bytes))

export function asMessage(node: JsonNode): RpcMessage {
  if (node.type === 'array') throw new RpcError('batches are not accepted')
  const { jsonrpc, id, method, params, result, error } = readEnvelope(node)
  if (jsonrpc?.string() !== '2.0') throw new RpcError('it is not a JSON-RPC 2.0 object')
  if (id && !isId(id) && (method || id.type !== 'null')) throw new RpcError('"id" must be a string or a number')
  if (method) {
    const name = method.string()
    if (!name) throw new RpcError('"method" must be a name')
    if (result || error) throw new RpcError('it is both a request and a response')
    return { node, id, method: name, params: optionalObject(params, 'params') }
  }
  const failure = optionalObject(error, 'error')
  const success = optionalObject(result, 'result')
  if (!success === !failure) throw new RpcError('it needs exactly one of "method", "result" and "error"')
  return { node, id, method, member: success ? 'result' : 'error', body: (success ?? failure) as JsonNode }
}

/** `id` is JSON text. */
export const resultText = (id: string, result: string): string => `{"jsonrpc":"2.0","id":${id},"result":${result}}`

export const errorText = (id: string, code: number, message: string, data?: string): string =>
  `{"jsonrpc":"2.0","id":${id},"error":{"code":${code},"message":${JSON.stringify(message)}${data ? `,"data":${data}` : ''}}}`
