import { setTimeout as sleep } from 'node:timers/promises'
import { type HeaderMap, isSuccess } from '../../upstream/transport.ts'
import { SESSION_HEADER, VERSION_HEADER } from '../../wire/mcp.ts'
import { type RpcRequest, type RpcResponse, readMessage } from '../../wire/rpc.ts'
import type { GatewayClient, Trip } from './gateway-client.ts'

const INITIALIZED = Buffer.from('{"jsonrpc":"2.0","method":"notifications/initialized"}')
const PING = Buffer.from('{"jsonrpc":"2.0","id":"sablegw-connect","method":"ping"}')
const RECONNECT_MS = 1000
const MAX_RECONNECT_MS = 60_000
const FAREWELL_MS = 1000

/** The HTTP session behind a client of the handshake era, which knows of no session and cannot start one again. */
export class RemoteSession {
  /** Replaced as a whole for each new session. */
  headers: HeaderMap = {}
  readonly #client: GatewayClient
  readonly #onMessage: Trip['onMessage']
  #initialize: RpcRequest | undefined
  #restarting: Promise<boolean> | undefined
  #listening: AbortController | undefined

  constructor(client: GatewayClient, onMessage: Trip['onMessage']) {
    this.#client = client
    this.#onMessage = onMessage
  }

  /** The client has sent `initialize`. */
  begin(initialize: RpcRequest): void {
    this.#initialize = initialize
    this.headers = {}
  }

  /** Opens the stream for what the server says by itself, and keeps it open. */
  async listen(): Promise<void> {
    this.#listening?.abort()
    this.#listening = new AbortController()
    const { signal } = this.#listening
    const trip: Trip = { method: 'GET', headers: this.headers, signal, onMessage: this.#onMessage }
    for (let waitMs = RECONNECT_MS; !signal.aborted; ) {
      const { status } = await this.#client.send(trip).catch(() => ({ status: 0 }))
      // A refusal for now, such as a pause, is worth another try. A lost session is found by the next request.
      if ([400, 401, 404, 405].includes(status)) return
      // Each refusal is a record in the ledger, and a server may stay disabled for weeks.
      waitMs = status >= 400 ? Math.min(2 * waitMs, MAX_RECONNECT_MS) : RECONNECT_MS
      await sleep(waitMs, undefined, { signal }).catch(() => {})
    }
  }

  /** Many servers answer 400 for a session that they do not know. A ping tells that from a bad request. */
  async isForgotten(headers: HeaderMap, status: number): Promise<boolean> {
    if (headers[SESSION_HEADER] === undefined) return false
    if (status !== 400) return status === 404
    return (await this.#client.send({ method: 'POST', headers, body: PING })).status === 400
  }

  /** Replaces the session that had these headers. Gives false if that fails. */
  async restart(lost: HeaderMap): Promise<boolean> {
    if (lost !== this.headers) return true
    this.#restarting ??= this.#handshake().finally(() => {
      this.#restarting = undefined
    })
    return this.#restarting
  }

  async end(): Promise<void> {
    this.#listening?.abort()
    if (!this.headers[SESSION_HEADER]) return
    const signal = AbortSignal.timeout(FAREWELL_MS)
    await this.#client.send({ method: 'DELETE', headers: this.headers, signal }).catch(() => {})
  }

  async #handshake(): Promise<boolean> {
    const headers: HeaderMap = {}
    await this.#client.send({
      method: 'POST',
      headers: {},
      body: this.#initialize?.node.bytes(),
      onSession: (id) => Object.assign(headers, { [SESSION_HEADER]: id }),
      onMessage(bytes) {
        const message = readMessage(bytes)
        if (message.method === undefined) Object.assign(headers, versionHeader(message))
        return undefined
      },
    })
    if (!headers[VERSION_HEADER]) return false
    const { status } = await this.#client.send({ method: 'POST', headers, body: INITIALIZED })
    this.headers = headers
    void this.listen()
    return isSuccess(status)
  }
}

/** What the response to `initialize` settles. */
export function versionHeader({ body }: RpcResponse): HeaderMap {
  const version = body.get('protocolVersion')?.string()
  return version ? { [VERSION_HEADER]: version } : {}
}
