import { type JsonNode, readJson } from '../../wire/json.ts'
import { ownRequest } from '../client/requests.ts'
import { StandingRequests } from '../client/standing-requests.ts'

/** A session's record outlives its process, so it must stay small. */
export const MAX_HANDSHAKE_BYTES = 64 << 10

export const copyOf = (message: JsonNode): JsonNode => readJson(Uint8Array.from(message.bytes()))

/** What a client of the handshake era has told a process, kept so that the next process can be told the same. */
export class Replay {
  readonly initialize: JsonNode
  readonly standing: StandingRequests = new StandingRequests()
  /** How the latest process answered. Only a shared one's answer is kept. */
  response: JsonNode | undefined

  constructor(initialize: JsonNode) {
    this.initialize = copyOf(initialize)
  }

  /** What follows the handshake. */
  requests(): JsonNode[] {
    const identity = { keyId: '', headers: {} }
    return this.standing.requests().map(([method, params]) => ownRequest(identity, method, params).message as JsonNode)
  }
}
