import { randomBytes, timingSafeEqual } from 'node:crypto'
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http'
import type { Duplex } from 'node:stream'
import { type EgressOptions, forward, refuseTunnel, TUNNEL_OPEN, tunnel } from './egress-proxy.ts'
import { type Endpoint, endpointOf, isLoopback, parseAuthority } from './hosts.ts'

export interface GateOptions {
  egress: EgressOptions
  /** While it is false, new requests are turned away and those under way finish. */
  isOpen(): boolean
  /** Serves a request that bore the run's token. The id is whatever the agent wrote after it. */
  serveMcp(request: IncomingMessage, response: ServerResponse, serverId: string): Promise<void>
}

const NOT_A_TARGET = 'Use a gate URL, an http:// URL, or CONNECT host:port.\n'

/** The one listener that an agent can reach: the way to its MCP servers, and its HTTP proxy. */
export class Gate {
  readonly server: Server
  /** The loopback port at which the agent sees it. */
  port = 0
  readonly #token = randomBytes(24).toString('hex')
  readonly #options: GateOptions
  readonly #connections = new Set<Duplex>()

  constructor(options: GateOptions) {
    this.#options = options
    // A proxied upload takes as long as it takes, and an idle connection must not close under the agent's next call.
    this.server = createServer({ requestTimeout: 0, keepAliveTimeout: 0, noDelay: true }, (request, response) => {
      this.#route(request, response).catch(() => response.destroy())
    })
    this.server.on('connect', (request, client, head) => this.#connect(request, client, head))
    this.server.on('connection', (socket) => {
      this.#connections.add(socket)
      socket.once('close', () => this.#connections.delete(socket))
    })
  }

  get origin(): string {
    return `http://127.0.0.1:${this.port}`
  }

  urlOf(serverId: string): string {
    return `${this.origin}/${this.#token}/${serverId}`
  }

  close(): void {
    this.server.close()
    for (const socket of this.#connections) socket.destroy()
  }

  async #route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const refuse = (status: number, text: string): void =>
      void response.writeHead(status, { 'content-type': 'text/plain' }).end(text)
    if (!this.#options.isOpen()) return refuse(503, 'This run is ending.\n')
    const target = request.url as string
    if (!target.startsWith('/')) {
      if (!/^http:\/\/[^/]{1,300}(\/|$)/i.test(target) || !URL.canParse(target)) return refuse(400, NOT_A_TARGET)
      const url = new URL(target)
      if (!this.#isSelf(endpointOf(url))) return forward(this.#options.egress, request, response, url)
    }
    const [, token = '', serverId = ''] = /^(?:http:\/\/[^/]+)?\/([^/?]+)\/([^?]*?)\/?(?:\?|$)/i.exec(target) ?? []
    if (!this.#isToken(token)) return refuse(404, 'There is no such gate.\n')
    return this.#options.serveMcp(request, response, serverId)
  }

  #connect(request: IncomingMessage, client: Duplex, head: Buffer): void {
    client.on('error', () => {})
    if (head.length > 0) client.unshift(head)
    const { host, port } = parseAuthority(request.url as string) ?? {}
    if (!this.#options.isOpen()) refuseTunnel(client, { status: 503, text: 'This run is ending.\n' })
    else if (!host || !port) refuseTunnel(client, { status: 400, text: NOT_A_TARGET })
    else if (!this.#isSelf({ host, port })) void tunnel(this.#options.egress, client, { host, port })
    else {
      // Some clients tunnel even plain HTTP.
      client.write(TUNNEL_OPEN)
      this.server.emit('connection', client)
    }
  }

  #isSelf({ host, port }: Endpoint): boolean {
    return port === this.port && isLoopback(host)
  }

  #isToken(text: string): boolean {
    const [given, token] = [Buffer.from(text), Buffer.from(this.#token)]
    return given.length === token.length && timingSafeEqual(given, token)
  }
}
