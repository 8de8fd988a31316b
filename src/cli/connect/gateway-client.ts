import { Agent } from 'undici'
import { guardedConnector } from '../../upstream/address/guarded-connector.ts'
import { bodyReader } from '../../upstream/http/body.ts'
import { type HeaderMap, isSuccess } from '../../upstream/transport.ts'
import { SESSION_HEADER } from '../../wire/mcp.ts'

/** Over the largest answer that a gateway can be set to pass on. */
export const MAX_MESSAGE_BYTES = 65 << 20

export interface Trip {
  method: 'POST' | 'GET' | 'DELETE'
  headers: HeaderMap
  body?: Uint8Array
  signal?: AbortSignal
  onSession?(id: string): void
  /** The messages of a successful answer. Reading waits for the promise. */
  onMessage?(bytes: Buffer): Promise<unknown> | undefined
}

export interface Arrival {
  status: number
  errorBody: Buffer | undefined
}

/** Streamable HTTP to one URL of a gateway. The address guard keeps the key off plain http to a public host. */
export class GatewayClient {
  readonly url: URL
  readonly #key: string
  readonly #agent = new Agent({ connect: guardedConnector({ allowPrivate: true }), headersTimeout: 0, bodyTimeout: 0 })

  constructor(url: URL, key: string) {
    this.url = url
    this.#key = key
  }

  async send({ method, headers, body, signal, onSession, onMessage }: Trip): Promise<Arrival> {
    const response = await this.#agent.request({
      origin: this.url.origin,
      path: this.url.pathname + this.url.search,
      method,
      headers: {
        ...headers,
        ...(body && { 'content-type': 'application/json' }),
        accept: 'application/json, text/event-stream',
        authorization: `Bearer ${this.#key}`,
      },
      body,
      signal,
    })
    const arrival: Arrival = { status: response.statusCode, errorBody: undefined }
    const session = response.headers[SESSION_HEADER]
    if (typeof session === 'string' && isSuccess(arrival.status)) onSession?.(session)

    let backlog: Promise<unknown> | undefined
    const isEvents = /^text\/event-stream/i.test(String(response.headers['content-type']))
    const reader = bodyReader(isEvents ? 'events' : 'whole', MAX_MESSAGE_BYTES, (bytes) => {
      if (isSuccess(arrival.status)) backlog = onMessage?.(bytes)
      else arrival.errorBody = bytes
    })
    for await (const chunk of response.body) {
      reader.push(chunk)
      await backlog
    }
    reader.end()
    return arrival
  }

  close(): Promise<void> {
    return this.#agent.destroy()
  }
}
