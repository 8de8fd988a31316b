import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http'
import type { Duplex } from 'node:stream'
import { type EgressOptions, forward, refuseTunnel, TUNNEL_OPEN, tunnel } from './forward.ts'
import { type Endpoint, endpointOf, isLoopback, parseAuthority } from './hosts.ts'

export interface ProxyOptions {
  egress: EgressOptions
  /** While it is false, new requests are turned away and those under way finish. */
  isOpen?(): boolean
  /** Serves a request for the proxy's own address, whose `path` comes without the query. */
  serveOwn?(request: IncomingMessage, response: ServerResponse, path: string): Promise<void>
}

const NOT_A_TARGET = 'Ask for an http:// URL, or CONNECT host:port.\n'
const ENDING = 'This run is ending.\n'

export function refuse(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, { 'content-type': 'text/plain' }).end(text)
}

/** The one listener that a sandbox can reach: an HTTP proxy to the hosts that it is allowed. */
export class EgressProxy {
  readonly server: Server
  /** The loopback port at which the sandbox sees it. */
  port = 0
  readonly #options: ProxyOptions
  readonly #connections = new Set<Duplex>()

  constructor(options: ProxyOptions) {
    this.#options = options
    // A proxied upload takes as long as it takes, and an idle connection must not close under the next request.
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

  /** What leads a program to this proxy. */
  get variables(): Record<string, string> {
    const upper = { HTTP_PROXY: this.origin, HTTPS_PROXY: this.origin, NO_PROXY: 'localhost,127.0.0.1,::1' }
    // curl reads only the lower-case http_proxy, and Node's fetch reads none unless it is told to.
    const lower = Object.entries(upper).map(([name, value]) => [name.toLowerCase(), value])
    return { ...upper, ...Object.fromEntries(lower), NODE_USE_ENV_PROXY: '1' }
  }

  close(): void {
    this.server.close()
    for (const socket of this.#connections) socket.destroy()
  }

  async #route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { egress, isOpen, serveOwn } = this.#options
    if (isOpen?.() === false) return refuse(response, 503, ENDING)
    const target = request.url as string
    if (!target.startsWith('/')) {
      const isUrl = /^http:\/\/[^/]{1,300}(\/|$)/i.test(target) && URL.canParse(target)
      if (!isUrl) return refuse(response, 400, NOT_A_TARGET)
      const url = new URL(target)
      if (!this.#isSelf(endpointOf(url))) return forward(egress, request, response, url)
    }
    const path = target.replace(/^http:\/\/[^/]+|\?.*/gis, '')
    return serveOwn ? serveOwn(request, response, path) : refuse(response, 400, NOT_A_TARGET)
  }

  #connect(request: IncomingMessage, client: Duplex, head: Buffer): void {
    client.on('error', () => {})
    if (head.length > 0) client.unshift(head)
    const { host, port } = parseAuthority(request.url as string) ?? {}
    if (this.#options.isOpen?.() === false) refuseTunnel(client, { status: 503, text: ENDING })
    else if (!host || !port) refuseTunnel(client, { status: 400, text: NOT_A_TARGET })
    else if (!this.#isSelf({ host, port }))
      tunnel(this.#options.egress, client, { host, port }).catch(() => client.destroy())
    else {
      // Some clients tunnel even plain HTTP.
      client.write(TUNNEL_OPEN)
      this.server.emit('connection', client)
    }
  }

  #isSelf({ host, port }: Endpoint): boolean {
    return port === this.port && isLoopback(host)
  }
}
