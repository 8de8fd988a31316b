/** The requests that the gateway makes itself, and what their answers say. */
import type { Refusal } from '../../policy/refusal.ts'
import { newId } from '../../store/ids.ts'
import type { Server } from '../../store/registry/entities.ts'
import { type JsonNode, readJson } from '../../wire/json.ts'
import { isModern, VERSION_HEADER } from '../../wire/mcp.ts'
import { unusable } from '../failures.ts'
import type { Outcome, OutgoingRequest } from '../route.ts'
import { type HeaderMap, type Sender, senderOf } from '../transport.ts'

export const METHOD_NOT_FOUND = -32601

/** On whose behalf the gateway makes a request of its own, and in which session. */
export interface ClientIdentity extends Sender {
  headers: HeaderMap
  /** The JSON text of `_meta`, which every request needs from 2026-07-28 on. */
  meta?: string
}

/** JSON texts, by name. */
export type Params = Record<string, string | undefined>

export function outgoingRequest(
  identity: ClientIdentity,
  method: OutgoingRequest['method'],
  message?: JsonNode,
): OutgoingRequest {
  const name = message?.get('method')?.string()
  const id = name === undefined ? undefined : message?.get('id')
  const listening = method === 'GET' || name === 'subscriptions/listen'
  return { ...senderOf(identity), method, headers: identity.headers, message, id, edits: [], listening }
}

export function ownRequest(identity: ClientIdentity, method: string, params: Params = {}): OutgoingRequest {
  const members = Object.entries({ _meta: identity.meta, ...params }).flatMap(([name, json]) =>
    json ? `"${name}":${json}` : [],
  )
  const text = `{"jsonrpc":"2.0","id":"${newId('sablegw')}","method":${JSON.stringify(method)},"params":{${members}}}`
  const headers = Object.fromEntries(
    Object.entries(identity.headers).filter(([name]) => !/^mcp-(method|name|param-)/.test(name)),
  )
  if (isModern(headers[VERSION_HEADER])) headers['mcp-method'] = method
  return outgoingRequest({ ...identity, headers }, 'POST', readJson(Buffer.from(text)))
}

export const errorCode = ({ response }: Outcome): number | undefined =>
  response?.member === 'error' ? Number(response.body.get('code')?.text()) : undefined

/** The result, or why there is none. A server's error text is left out, since it is not ours to vouch for. */
export function resultOf(server: Server, method: string, outcome: Outcome): JsonNode | Refusal {
  if (outcome.failure) return outcome.failure
  if (outcome.response?.member === 'result') return outcome.response.body
  return unusable(server, `it answered ${method} with error ${errorCode(outcome)}`)
}
