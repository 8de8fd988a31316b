import { MINUTE_MS } from '../../policy/periods.ts'
import { newId } from '../../store/ids.ts'
import { type JsonNode, readJson } from '../../wire/json.ts'
import { isId, isSameId, type RpcRequest, type RpcResponse } from '../../wire/rpc.ts'
import { replaceValue } from '../../wire/splice.ts'
import { edited } from './expose-messages.ts'

/** A server could otherwise make us remember any number of requests that were never answered. */
const MAX_OPEN = 200
/** Such a request may never be answered, so it holds off a call's timeout only for a while. */
const OUTSIDE_A_CALL_MS = 5 * MINUTE_MS

interface OpenRequest {
  serversId: JsonNode
  progressToken: string | undefined
  /** The call that it came with, if any. */
  call: object | undefined
  askedAt: number
  onReply(reply: RpcResponse): void
}

/** One server's requests that a client of the handshake era has yet to answer. Each goes under an id that is unique. */
export class ServerRequests {
  readonly #open = new Map<string, OpenRequest>()

  /** Gives false if `send` could not take it. The reply comes back under the server's own id. */
  ask(
    request: RpcRequest,
    call: object | undefined,
    send: (request: RpcRequest) => boolean,
    onReply: OpenRequest['onReply'],
  ): boolean {
    const [id, serversId] = [newId('ask'), request.id as JsonNode]
    if (!send(edited(request, [replaceValue(serversId, `"${id}"`)]))) return false
    const progressToken = request.params?.get('_meta')?.get('progressToken')?.text()
    this.#open.set(id, { serversId: copyOf(serversId), progressToken, call, askedAt: Date.now(), onReply })
    const [oldest] = this.#open.keys()
    if (this.#open.size > MAX_OPEN) this.#open.delete(oldest as string)
    return true
  }

  isAnsweredBy({ id }: RpcResponse): boolean {
    return this.#open.has(id?.string() ?? '')
  }

  reply(reply: RpcResponse): void {
    const id = reply.id?.string() ?? ''
    const request = this.#open.get(id)
    this.#open.delete(id)
    request?.onReply(edited(reply, [replaceValue(reply.id as JsonNode, request.serversId.text())]))
  }

  /** A server's `notifications/cancelled` as the client must hear it, if it names an open request. */
  withdraw(notice: RpcRequest): RpcRequest | undefined {
    const named = notice.params?.get('requestId')
    const [id] = [...this.#open].find(([, { serversId }]) => isId(named) && isSameId(serversId, named)) ?? []
    if (!named || !id) return undefined
    this.#open.delete(id)
    return edited(notice, [replaceValue(named, `"${id}"`)])
  }

  wantsProgress(token: JsonNode | undefined): boolean {
    return token !== undefined && [...this.#open.values()].some(({ progressToken }) => progressToken === token.text())
  }

  /** Whether one of these calls may be waiting for the client. */
  holdsUp(calls: object[]): boolean {
    return [...this.#open.values()].some(({ call, askedAt }) =>
      call ? calls.includes(call) : Date.now() - askedAt < OUTSIDE_A_CALL_MS,
    )
  }
}

/** A node keeps its whole message alive. */
const copyOf = (node: JsonNode): JsonNode => readJson(Buffer.from(node.bytes()))
