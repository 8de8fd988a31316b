import { causeOf } from '../../upstream/failures.ts'
import { isSuccess } from '../../upstream/transport.ts'
import { editedBuffer } from '../../wire/edited-bytes.ts'
import { JsonError, type JsonNode, readJson } from '../../wire/json.ts'
import { SESSION_HEADER } from '../../wire/mcp.ts'
import { errorText, idKey, isId, isUnreadable, type RpcMessage, type RpcRequest, readMessage } from '../../wire/rpc.ts'
import { setMember } from '../../wire/splice.ts'
import { note } from '../terminal/output.ts'
import type { Arrival, GatewayClient, Trip } from './gateway-client.ts'
import { RemoteSession, versionHeader } from './remote-session.ts'
import { StatelessHeaders, statelessVersion } from './stateless-headers.ts'

/** Outside the range that JSON-RPC reserves. */
const GATEWAY_FAILED = 50200

type Write = NonNullable<Trip['onMessage']>

interface Flight {
  request: RpcRequest
  hangUp: AbortController
  isAnswered: boolean
}

/** Carries a stdio client's messages to a gateway. Every request gets a response, whatever becomes of it. */
export class Bridge {
  readonly #client: GatewayClient
  readonly #write: Write
  readonly #session: RemoteSession
  readonly #stateless = new StatelessHeaders()
  readonly #flights = new Set<Flight>()
  readonly #unfinished = new Set<Promise<void>>()
  /** Later messages wait for the handshake, as they need its session. */
  #handshake: Promise<void> = Promise.resolve()

  constructor(client: GatewayClient, write: Write) {
    this.#client = client
    this.#write = write
    this.#session = new RemoteSession(client, write)
  }

  take(line: Buffer): void {
    try {
      const message = readMessage(line)
      const sent = this.#route(message).finally(() => this.#unfinished.delete(sent))
      this.#unfinished.add(sent)
      if (message.method === 'initialize' || message.method === 'notifications/initialized') this.#handshake = sent
    } catch (error) {
      if (!isUnreadable(error)) throw error
      const id = error instanceof JsonError ? undefined : readJson(line).get('id')
      this.refuse(error instanceof JsonError ? -32700 : -32600, `The message was not sent: ${error.message}.`, id)
    }
  }

  refuse(code: number, message: string, id?: JsonNode): void {
    void this.#write(Buffer.from(errorText(isId(id) ? id.text() : 'null', code, message)))
  }

  /** The client has no more to say. What it has asked is still answered. */
  async finish(): Promise<void> {
    for (const { request, hangUp } of this.#flights) if (request.method === 'subscriptions/listen') hangUp.abort()
    await Promise.all(this.#unfinished)
    await this.#session.end()
  }

  async #route(message: RpcMessage): Promise<void> {
    // The handshake may be waiting for this very response.
    if (message.method === undefined) return this.#tell(message)
    if (message.id) return this.#ask(message, message.id)
    await this.#handshake
    if (message.method === 'notifications/cancelled') return this.#cancel(message)
    await this.#tell(message)
    if (message.method === 'notifications/initialized') void this.#session.listen()
  }

  async #tell({ node }: RpcMessage): Promise<void> {
    const trip: Trip = { method: 'POST', headers: this.#session.headers, body: node.bytes() }
    const outcome = await this.#client.send(trip).catch((error: Error) => error)
    if (outcome instanceof Error || !isSuccess(outcome.status)) note(this.#explain(outcome))
  }

  /** In a session a notification cancels, and without one hanging up does. */
  async #cancel(notice: RpcRequest): Promise<void> {
    const id = notice.params?.get('requestId')
    const flight = [...this.#flights].find(({ request }) => isId(id) && idKey(request.id as JsonNode) === idKey(id))
    if (!flight) return
    flight.isAnswered = true
    if (!statelessVersion(flight.request)) await this.#tell(notice)
    flight.hangUp.abort()
  }

  async #ask(request: RpcRequest, id: JsonNode): Promise<void> {
    const flight: Flight = { request, hangUp: new AbortController(), isAnswered: false }
    this.#flights.add(flight)
    await this.#handshake
    const outcome = await this.#fly(flight).catch((error: Error) => error)
    this.#flights.delete(flight)
    if (flight.isAnswered || flight.hangUp.signal.aborted) return
    const body = outcome instanceof Error ? undefined : outcome.errorBody
    const refusal = body && readable(body)
    if (refusal && refusal.method === undefined && refusal.member === 'error') {
      void this.#write(editedBuffer(refusal.node.source, [setMember(refusal.node, 'id', id.text())]))
    } else this.refuse(GATEWAY_FAILED, this.#explain(outcome), id)
  }

  async #fly(flight: Flight, mayRestart = true): Promise<Arrival> {
    const { request, hangUp } = flight
    const version = statelessVersion(request)
    if (request.method === 'initialize') this.#session.begin(request)
    const headers = version ? this.#stateless.for(request, version) : this.#session.headers
    const arrival = await this.#client.send({
      method: 'POST',
      headers,
      body: request.node.bytes(),
      signal: hangUp.signal,
      onSession: (id) => request.method === 'initialize' && Object.assign(headers, { [SESSION_HEADER]: id }),
      onMessage: (bytes) => this.#deliver(flight, bytes),
    })
    // A request to a forgotten session ran nothing.
    const isLost = mayRestart && (await this.#session.isForgotten(headers, arrival.status))
    return isLost && (await this.#session.restart(headers)) ? this.#fly(flight, false) : arrival
  }

  #deliver(flight: Flight, bytes: Buffer): Promise<unknown> | undefined {
    const message = flight.isAnswered ? undefined : readable(bytes)
    if (message && message.method === undefined) {
      flight.isAnswered = true
      if (flight.request.method === 'initialize') Object.assign(this.#session.headers, versionHeader(message))
      if (flight.request.method === 'tools/list') this.#stateless.learn(message.body)
    }
    return message && this.#write(bytes)
  }

  #explain(outcome: Arrival | Error): string {
    const gateway = `The gateway at ${this.#client.url.origin}`
    if (outcome instanceof Error)
      return `${gateway} cannot be reached: ${causeOf(outcome)}. Check that "sablegw serve" is running.`
    if (isSuccess(outcome.status)) return `${gateway} ended its answer without a response.`
    return `${gateway} answered HTTP ${outcome.status}. ${reasonIn(outcome.errorBody) ?? 'Check the URL.'}`
  }
}

function readable(bytes: Buffer): RpcMessage | undefined {
  try {
    return readMessage(bytes)
  } catch {
    return undefined
  }
}

function reasonIn(body: Buffer | undefined): string | undefined {
  try {
    return body && readJson(body).get('error')?.get('message')?.string()
  } catch {
    return undefined
  }
}
