import { type Dispatcher, Pool } from 'undici'
import type { HttpTarget, Server } from '../../store/registry/entities.ts'
import { VERSION } from '../../version.ts'
import { guardedConnector } from '../address/guarded-connector.ts'
import type { Network } from '../address/network.ts'
import { credentialsOf } from '../credentials/of-target.ts'
import type { HeaderMap, Sending, Transport, UpstreamRequest, UpstreamSink } from '../transport.ts'
import { SessionCookies } from './cookies.ts'
import { type Endpoint, type HttpRequest, HttpSending } from './sending.ts'

/** Servers on the official SDK answer 406 to a POST that does not accept both. */
const BY_METHOD: Record<UpstreamRequest['method'], HeaderMap> = {
  POST: { accept: 'application/json, text/event-stream', 'content-type': 'application/json' },
  GET: { accept: 'text/event-stream' },
  DELETE: { accept: 'application/json, text/event-stream' },
}

/** Streamable HTTP on pooled connections, each of which has passed the address guard. */
export class HttpTransport implements Transport, Endpoint {
  readonly server: Server
  readonly cookies: SessionCookies = new SessionCookies()
  readonly #url: URL
  readonly #path: string
  /** Names and values in turn, which is the form that undici takes fastest. */
  readonly #headersFor: Record<string, string[]>
  readonly #credentials: string[]
  readonly #calls: Pool
  /** A pool searches its busy connections on every request, so the long-lived ones are kept apart. */
  readonly #streams: Pool

  constructor(server: Server, target: HttpTarget, network?: Network) {
    const url = new URL(target.url)
    const connect = guardedConnector({ allowPrivate: server.allow_private, ca: target.ca, network })
    const options = { connect, headersTimeout: 0, bodyTimeout: 0 }
    this.server = server
    this.#url = url
    this.#path = url.pathname + url.search
    const own = { 'user-agent': `sablegw/${VERSION}`, ...target.headers }
    this.#headersFor = Object.fromEntries(
      Object.entries(BY_METHOD).map(([method, usual]) => [method, Object.entries({ ...usual, ...own }).flat()]),
    )
    this.#credentials = credentialsOf(target)
    this.#calls = new Pool(url.origin, options)
    this.#streams = new Pool(url.origin, options)
  }

  send(request: HttpRequest, sink: UpstreamSink): Sending {
    return new HttpSending(this, request, sink)
  }

  dispatch(request: HttpRequest, body: Buffer | undefined, handler: Dispatcher.DispatchHandler): void {
    const { method, path = this.#path } = request
    const headers = (this.#headersFor[method] as string[]).slice()
    for (const name in request.headers) {
      // A login's token replaces a stored one.
      const at = headers.indexOf(name)
      if (at % 2 === 0) headers[at + 1] = request.headers[name] as string
      else headers.push(name, request.headers[name] as string)
    }
    const cookie = this.cookies.for(request)
    if (cookie) {
      const at = headers.indexOf('cookie')
      if (at % 2 === 0) headers[at + 1] += `; ${cookie}`
      else headers.push('cookie', cookie)
    }
    const pool = request.listening ? this.#streams : this.#calls
    pool.dispatch({ path, method, headers, body }, handler)
  }

  /** The path and query of an address that the server named, unless it is on another origin. */
  pathOf(address: string): string | undefined {
    const url = URL.canParse(address, this.#url.href) ? new URL(address, this.#url) : undefined
    return url?.origin === this.#url.origin ? url.pathname + url.search : undefined
  }

  credentials(): string[] {
    return this.#credentials
  }

  async close(force: boolean): Promise<void> {
    await Promise.all([force ? this.#calls.destroy() : this.#calls.close(), this.#streams.destroy()])
  }
}
