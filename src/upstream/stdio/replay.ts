import { type JsonNode, readJson } from '../../wire/json.ts'

/** A session's record outlives its process, so it must stay small. */
export const MAX_HANDSHAKE_BYTES = 64 << 10

const copyOf = (message: JsonNode): JsonNode => readJson(Uint8Array.from(message.bytes()))

/** What a client of the handshake era has told a process, kept so that the next process can be told the same. */
export class Replay {
  readonly initialize: JsonNode
  readonly #standing = new Map<string, JsonNode>()
  #bytes: number

  constructor(initialize: JsonNode) {
    this.initialize = copyOf(initialize)
    this.#bytes = initialize.end - initialize.start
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
