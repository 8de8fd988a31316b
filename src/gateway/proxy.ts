import type { IncomingMessage, ServerResponse } from 'node:http'
import { Refusal } from '../policy/refusal.ts'
import type { OutgoingRequest } from '../upstream/route.ts'
import { readJson } from '../wire/json.ts'
import { VERSION_HEADER } from '../wire/mcp.ts'
import { isUnreadable } from '../wire/rpc.ts'
import { Caller } from './caller.ts'
import { type Gateway, UNRECORDED } from './gateway.ts'
import { MAX_REQUEST_BYTES, readBody, readHead } from './read-http.ts'
import { addressAnswer, type McpRequest, readRequest } from './request.ts'

/** All that is read of a request that will be refused anyway, to find its id. */
const GLANCE_BYTES = 65_536

export interface Door {
  secret: string | undefined
  /** The server that the URL names. The one URL names none. */
  serverRef?: string
  /** Set if the URL itself is not acceptable. */
  refusal?: Refusal
}

/** Authenticates an HTTP request, reads it strictly and hands it to the gateway. Never rejects. */
export async function serveProxy(
  gateway: Gateway,
  incoming: IncomingMessage,
  response: ServerResponse,
  door: Door,
): Promise<void> {
  const caller = new Caller(incoming, response)
  try {
    const agent = gateway.authenticate(door.secret)
    if (agent instanceof Refusal) return caller.refuse(await afterGlance(incoming, caller, agent))
    const request = await receive(incoming, caller, door, agent.key.id)
    if (request instanceof Refusal) await gateway.refuse(agent, caller, request, undefined, door.serverRef)
    else if (door.serverRef === undefined) await gateway.oneUrl.handle(agent, request, caller)
    else await gateway.handle(agent, door.serverRef, request, caller)
  } catch (error) {
    gateway.reportFault(error)
    caller.refuse(UNRECORDED)
  }
}

async function receive(
  incoming: IncomingMessage,
  caller: Caller,
  door: Door,
  keyId: string,
): Promise<McpRequest | Refusal> {
  const headers = door.refusal ?? readHead(incoming)
  if (headers instanceof Refusal) return afterGlance(incoming, caller, headers)
  const body = await readBody(incoming, MAX_REQUEST_BYTES)
  return body instanceof Refusal
    ? body
    : readRequest(incoming.method as OutgoingRequest['method'], headers, body, keyId, caller)
}

async function afterGlance(incoming: IncomingMessage, caller: Caller, refusal: Refusal): Promise<Refusal> {
  if (refusal.code === 'method_not_allowed') caller.headers.allow = 'POST, GET, DELETE'
  const body = await readBody(incoming, GLANCE_BYTES)
  try {
    if (!(body instanceof Refusal)) addressAnswer(caller, readJson(body), VERSION_HEADER in incoming.headers)
  } catch (error) {
    if (!isUnreadable(error)) throw error
  }
  return refusal
}
