import type { IncomingMessage, ServerResponse } from 'node:http'
import { Refusal } from '../policy/refusal.ts'
import type { OutgoingRequest } from '../upstream/route.ts'
import { readJson } from '../wire/json.ts'
import { VERSION_HEADER } from '../wire/mcp.ts'
import { isUnreadable } from '../wire/rpc.ts'
import type { Caller } from './answer/caller.ts'
import { HttpCaller } from './answer/http-caller.ts'
import { type Gateway, UNRECORDED } from './gateway.ts'
import { MAX_REQUEST_BYTES, readBody, readHead } from './request/read-http.ts'
import { addressAnswer, type McpRequest, readRequest } from './request/read-request.ts'

/** All that is read of a request that will be refused anyway, to find its id. */
const MAX_REFUSED_BYTES = 65_536

/** What the URL and the credential of a request say. */
export interface McpRoute {
  secret: string | undefined
  /** The server that the URL names. The one URL names none. */
  serverRef?: string
  /** Set if the URL itself is not acceptable. */
  refusal?: Refusal
}

/** Authenticates an HTTP request, reads it strictly and hands it to the gateway. Never rejects. */
export async function serveMcp(
  gateway: Gateway,
  incoming: IncomingMessage,
  response: ServerResponse,
  route: McpRoute,
): Promise<void> {
  const caller = new HttpCaller(incoming, response)
  try {
    const agent = await gateway.authenticate(route.secret)
    if (agent instanceof Refusal) return caller.refuse(await withIdRead(incoming, caller, agent))
    const request = await receive(incoming, caller, route, agent.key.id)
    if (request instanceof Refusal) await gateway.refuse(agent, caller, request, undefined, route.serverRef)
    else if (route.serverRef === undefined) await gateway.oneUrl.handle(agent, request, caller)
    else await gateway.handle(agent, route.serverRef, request, caller)
  } catch (error) {
    gateway.reportFault(error)
    caller.refuse(UNRECORDED)
  }
}

async function receive(
  incoming: IncomingMessage,
  caller: Caller,
  route: McpRoute,
  keyId: string,
): Promise<McpRequest | Refusal> {
  const headers = route.refusal ?? readHead(incoming)
  if (headers instanceof Refusal) return withIdRead(incoming, caller, headers)
  const body = await readBody(incoming, MAX_REQUEST_BYTES)
  if (body instanceof Refusal) return body
  return readRequest(incoming.method as OutgoingRequest['method'], headers, body, keyId, caller)
}

async function withIdRead(incoming: IncomingMessage, caller: Caller, refusal: Refusal): Promise<Refusal> {
  if (refusal.code === 'method_not_allowed') caller.headers.allow = 'POST, GET, DELETE'
  const body = await readBody(incoming, MAX_REFUSED_BYTES)
  try {
    if (!(body instanceof Refusal)) addressAnswer(caller, readJson(body), VERSION_HEADER in incoming.headers)
  } catch (error) {
    if (!isUnreadable(error)) throw error
  }
  return refusal
}
