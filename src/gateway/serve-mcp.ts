import type { IncomingMessage, ServerResponse } from 'node:http'
import { Refusal } from '../policy/refusal.ts'
import type { Key } from '../store/registry/entities.ts'
import type { OutgoingRequest } from '../upstream/route.ts'
import { readJson } from '../wire/json.ts'
import { isUnreadable } from '../wire/rpc.ts'
import type { Caller } from './answer/caller.ts'
import { HttpCaller } from './answer/http-caller.ts'
import { type Gateway, UNRECORDED } from './gateway.ts'
import { type Holding, NO_ROOM } from './held-bytes.ts'
import { bearerChallenge } from './keys/access-tokens.ts'
import { MAX_REQUEST_BYTES, readBody, readHead } from './request/read-http.ts'
import { addressAnswer, type McpRequest, readRequest } from './request/read-request.ts'

/** All that is read of a request that will be refused anyway, to find its id. */
const MAX_REFUSED_BYTES = 65_536

/** What the URL and the credential of a request say. */
export interface McpRoute {
  secret: string | undefined
  /** The URL's path, to which an OAuth token is bound. Without it only keys are taken. */
  path?: string
  /** Set for the one URL that lists no server's tools. */
  search?: boolean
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
    const agent = await gateway.authenticate(route.secret, route.path)
    if (agent instanceof Refusal) {
      const publicUrl = await gateway.access.publicUrl()
      if (route.path) caller.headers['www-authenticate'] = bearerChallenge(publicUrl, incoming.headers.host, route.path)
      return caller.refuse(await withIdRead(incoming, caller, agent))
    }
    caller.holding = gateway.heldBytes.open(agent.key.root_id)
    const request = await receive(incoming, caller, caller.holding, route, agent.key)
    if (request instanceof Refusal) await gateway.refuse(agent, caller, request, undefined, route.serverRef)
    else if (route.serverRef === undefined) await gateway.oneUrl.handle(agent, request, caller, route.search)
    else await gateway.handle(agent, route.serverRef, request, caller)
  } catch (error) {
    gateway.reportFault(error)
    caller.refuse(UNRECORDED)
  } finally {
    caller.releaseWhenSent()
  }
}

async function receive(
  incoming: IncomingMessage,
  caller: Caller,
  holding: Holding,
  route: McpRoute,
  key: Key,
): Promise<McpRequest | Refusal> {
  const headers = route.refusal ?? readHead(incoming)
  if (headers instanceof Refusal) return withIdRead(incoming, caller, headers)
  const declared = Number(incoming.headers['content-length'] ?? 0)
  if (declared <= MAX_REQUEST_BYTES && !holding.admit(declared)) return withIdRead(incoming, caller, NO_ROOM)
  // A body that is sent in chunks declares no length.
  const body = await readBody(incoming, MAX_REQUEST_BYTES, declared > 0 ? undefined : holding)
  if (body instanceof Refusal) return body
  const request = readRequest(incoming.method as OutgoingRequest['method'], headers, body, key, caller)
  // The index of a body of many small values is larger than the body.
  const indexBytes = request instanceof Refusal ? 0 : (request.message?.node.tape.byteLength ?? 0)
  return indexBytes < body.length || body.length < MAX_REFUSED_BYTES || holding.take(indexBytes) ? request : NO_ROOM
}

async function withIdRead(incoming: IncomingMessage, caller: Caller, refusal: Refusal): Promise<Refusal> {
  if (refusal.code === 'method_not_allowed') caller.headers.allow = 'POST, GET, DELETE'
  const body = await readBody(incoming, MAX_REFUSED_BYTES)
  try {
    if (!(body instanceof Refusal)) addressAnswer(caller, readJson(body), incoming.headers)
  } catch (error) {
    if (!isUnreadable(error)) throw error
  }
  return refusal
}
