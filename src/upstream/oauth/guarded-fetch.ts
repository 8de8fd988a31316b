import type { FetchLike } from '@modelcontextprotocol/client'
import { Agent } from 'undici'
import type { HttpTarget, Server } from '../../store/registry/entities.ts'
import { VERSION } from '../../version.ts'
import { type GuardOptions, guardedConnector } from '../address/guarded-connector.ts'
import type { Network } from '../address/network.ts'

export const FETCH_TIMEOUT_MS = 15_000
const MAX_BODY_BYTES = 1 << 20

/** The server that a login is for, and how the outside world is reached. */
export interface ProtectedServer {
  server: Server
  target: HttpTarget
  /** Whose login it is, on a per-person server. */
  personId?: string
  network?: Network
}

/** A TypeError, as from `fetch` itself: the SDK takes any other error to mean that a document does not exist. */
export class FetchFailed extends TypeError {
  readonly host: string

  constructor(host: string, cause: unknown) {
    super('The request failed.', { cause })
    this.host = host
  }
}

/** A `fetch` for URLs that the server chose. Each passes the server's address guard, and no redirect is followed. */
export const guardedFetch = ({ server, target, network }: ProtectedServer): FetchLike =>
  fetchThroughGuard({ allowPrivate: server.allow_private, ca: target.ca, network })

export function fetchThroughGuard(options: GuardOptions): FetchLike {
  const connect = guardedConnector(options)
  return async (address, init = {}) => {
    const url = new URL(address)
    const agent = new Agent({ connect, maxResponseSize: MAX_BODY_BYTES })
    try {
      const { statusCode, headers, body } = await agent.request({
        origin: url.origin,
        path: url.pathname + url.search,
        method: init.method ?? 'GET',
        headers: { 'user-agent': `sablegw/${VERSION}`, ...Object.fromEntries(new Headers(init.headers)) },
        body: init.body?.toString(),
        signal: AbortSignal.any([AbortSignal.timeout(FETCH_TIMEOUT_MS), ...(init.signal ? [init.signal] : [])]),
      })
      const pairs = Object.entries(headers).map(([name, value]): [string, string] => [name, [value].flat().join(', ')])
      return new Response((await body.text()) || null, { status: statusCode, headers: pairs })
    } catch (error) {
      throw new FetchFailed(url.host, error)
    } finally {
      await agent.destroy()
    }
  }
}
