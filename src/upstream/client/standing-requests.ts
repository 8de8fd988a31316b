import type { JsonNode } from '../../wire/json.ts'
import type { Params } from './requests.ts'

/** Keeps a client from making the gateway remember without end. Further subscriptions end with their session. */
const MAX_SUBSCRIBED_BYTES = 64 << 10

export const isStanding = (method: string | undefined): boolean =>
  method === 'logging/setLevel' || method === 'resources/subscribe' || method === 'resources/unsubscribe'

/** What a client has asked for that lasts: its log level and its subscriptions, as JSON texts. */
export class StandingRequests {
  logLevel: string | undefined
  readonly uris: Set<string> = new Set()
  #bytes = 0

  /** Takes a request that succeeded. Gives false if there is no room to remember it. */
  note(method: string, params: JsonNode | undefined): boolean {
    const value = JSON.stringify(params?.get(method === 'logging/setLevel' ? 'level' : 'uri')?.string() ?? '')
    if (method === 'logging/setLevel') this.logLevel = value.length < 32 ? value : undefined
    else if (this.uris.delete(value)) this.#bytes -= value.length
    if (method !== 'resources/subscribe') return true
    if (this.#bytes + value.length > MAX_SUBSCRIBED_BYTES) return false
    this.#bytes += value.length
    this.uris.add(value)
    return true
  }

  /** What a new session of the handshake era must be told. */
  requests(): [method: string, params: Params][] {
    const subscriptions = [...this.uris].map((uri): [string, Params] => ['resources/subscribe', { uri }])
    return this.logLevel ? [['logging/setLevel', { level: this.logLevel }], ...subscriptions] : subscriptions
  }

  /** The `notifications` of `subscriptions/listen`. */
  filter(): string {
    const lists = '"toolsListChanged":true,"promptsListChanged":true,"resourcesListChanged":true'
    return `{${lists},"resourceSubscriptions":[${[...this.uris]}]}`
  }
}
