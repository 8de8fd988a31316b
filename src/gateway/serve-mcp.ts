import type { IncomingMessage, ServerResponse } from 'node:http'
import { Refusal } from '../policy/refusal.ts'
import { LARGE_BYTES, readLarge } from '../receipts/large/read-large.ts'
import type { OutgoingRequest } from '../upstream/route.ts'
import type { HeaderMap } from '../upstream/transport.ts'
import { withoutByteOrderMark } from '../wire/byte-order-mark.ts'
import { envelopeOf } from '../wire/envelope.ts'
import { type JsonNode, readJson } from '../wire/json.ts'
import { isModern, VERSION_HEADER } from '../wire/mcp.ts'
import { isUnreadable } from '../wire/rpc.ts'
import type { Caller } from './answer/caller.ts'
import { HttpCaller } from './answer/http-caller.ts'
import type { Gateway } from './gateway.ts'
import { NO_ROOM } from './held-bytes.ts'
import { bearerChallenge } from './keys/access-tokens.ts'
import type { Agent } from './keys/agent.ts'
import { PREFIX_END } from './one-url/names.ts'
import { MessagePieces } from './request/message-pieces.ts'
import { MAX_REQUEST_BYTES, readBody, readHead } from './request/read-http.ts'
import { addressAnswer, type McpRequest, readRequest, unreadable } from './request/read-request.ts'

/** All that is read of a request that will be refused anyway, to find its id. */
const MAX_REFUSED_BYTES = 65_536
/** Requests with a bad key take their turns together. */
const NO_KEY = ''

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
    caller.holding = gateway.heldBytes.open(agent instanceof Refusal ? NO_KEY : agent.key.root_id)
    await caller.holding.turn()
    if (agent instanceof Refusal) {
      const publicUrl = await gateway.access.publicUrl()
      if (route.path)
        caller.headers['www-authenticate'] = bearerChallenge(
          publicUrl,
          incoming.headers.host,
          route.path,
          Boolean(route.secret),
        )
      return caller.refuse(await withIdRead(incoming, caller, agent))
    }
    const request = await (route.refusal
      ? withIdRead(incoming, caller, route.refusal)
      : receive(gateway, incoming, caller, agent, route))
    caller.holding.endMessage()
    if (request instanceof Refusal) await gateway.refuse(agent, caller, request, undefined, route.serverRef)
    else if (route.serverRef === undefined) await gateway.oneUrl.handle(agent, request, caller, route.search)
    else await gateway.handle(agent, route.serverRef, request, caller)
  } catch (error) {
    gateway.fail(caller, error)
  } finally {
    caller.releaseWhenSent()
  }
}

async function receive(
  gateway: Gateway,
  incoming: IncomingMessage,
  caller: Caller,
  agent: Agent,
  { serverRef }: McpRoute,
): Promise<McpRequest | Refusal> {
  const headers = readHead(incoming)
  if (headers instanceof Refusal) return withIdRead(incoming, caller, headers)
  const declared = Number(incoming.headers['content-length'] ?? 0)
  if (declared <= MAX_REQUEST_BYTES && !caller.holding?.admit(declared)) return withIdRead(incoming, caller, NO_ROOM)
  const into = new MessagePieces(declared, () => gateway.store.ledger.preview(agent.accounts, 0))
  const read = await readBody(incoming, MAX_REQUEST_BYTES, { into, holding: caller.holding, isCounted: declared === 0 })
  if (read instanceof Refusal) return read
  const certain = into.refusal && (await into.refusal)
  if (certain) return refusedUnread(caller, envelopeOf(read, read), headers, certain)

  const verb = incoming.method as OutgoingRequest['method']
  const body = withoutByteOrderMark(read)
  if (body.length < LARGE_BYTES || verb !== 'POST') return readRequest(verb, headers, body, agent.key, caller)
  const prefixEnd = serverRef === undefined ? PREFIX_END : undefined
  const node = await readLarge(body, agent.key.root_id, prefixEnd).catch(unreadable)
  if (node instanceof Refusal) return node
  const request = readRequest(verb, headers, node, agent.key, caller)
  // The index of a body of many small values is larger than the body.
  return node.tape.byteLength < node.end || caller.holding?.take(node.tape.byteLength) ? request : NO_ROOM
}

/** A key that is past its rate would be refused whatever the arguments say. */
function refusedUnread(caller: Caller, envelope: JsonNode | undefined, headers: HeaderMap, refusal: Refusal): Refusal {
  if (envelope) addressAnswer(caller, envelope, headers)
  caller.isModern = isModern(headers[VERSION_HEADER])
  caller.takesResult = caller.isMcpClient
  return refusal
}

async function withIdRead(incoming: IncomingMessage, caller: Caller, refusal: Refusal): Promise<Refusal> {
  if (refusal.code === 'method_not_allowed') caller.headers.allow = 'POST, GET, DELETE'
  const body = await readBody(incoming, MAX_REFUSED_BYTES, { holding: caller.holding })
  try {
    if (!(body instanceof Refusal)) addressAnswer(caller, readJson(body), incoming.headers)
  } catch (error) {
    if (!isUnreadable(error)) throw error
  }
  return refusal
}
