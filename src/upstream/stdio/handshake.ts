import { type JsonNode, readJson } from '../../wire/json.ts'
import { LEGACY_VERSIONS } from '../../wire/mcp.ts'
import { GATEWAY_INFO } from '../handshake.ts'

/** A session's record outlives its process, so it must stay small. */
export const MAX_HANDSHAKE_BYTES = 64 << 10

const copyOf = (message: JsonNode): JsonNode => readJson(Uint8Array.from(message.bytes()))

/** What a client of the handshake era has told a process, kept so that the next process can be told the same. */
export class Handshake {
  readonly initialize: JsonNode
  readonly #standing = new Map<string, JsonNode>()
  #bytes: number

  constructor(initialize: JsonNode) {
    this.initialize = copyOf(initialize)
    this.#bytes = initialize.end - initialize.start
  }

  /** For callers who skip the handshake, such as curl. */
  static ofGateway(): Handshake {
    const params = { protocolVersion: LEGACY_VERSIONS[0], capabilities: {}, clientInfo: GATEWAY_INFO }
    return new Handshake(readJson(Buffer.from(JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'initialize', params }))))
  }

  /** The log level and the subscriptions. */
  standing(): Iterable<JsonNode> {
    return this.#standing.values()
  }

  static isStanding(method: string): boolean {
    return method === 'logging/setLevel' || method === 'resources/subscribe' || method === 'resources/unsubscribe'
  }

  /** Takes a standing request that succeeded. */
  note(method: string, request: JsonNode): void {
    const subject = method === 'logging/setLevel' ? method : `uri ${request.get('params')?.get('uri')?.string()}`
    this.#bytes -= this.#standing.get(subject)?.end ?? 0
    this.#standing.delete(subject)
    const copy = copyOf(request)
    if (method === 'resources/unsubscribe' || this.#bytes + copy.end > MAX_HANDSHAKE_BYTES) return
    this.#bytes += copy.end
    this.#standing.set(subject, copy)
  }
}
