import { Problem } from '../../problem.ts'
import type { Server, Target } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import type { JsonNode } from '../../wire/json.ts'
import type { Network } from '../address/network.ts'
import { forOperator } from '../failures.ts'
import { openTransport } from '../open-transport.ts'
import type { Failed, Outcome } from '../route.ts'
import { Upstream } from '../upstream.ts'
import { ClientSession } from './session.ts'

/** A person is waiting. A local command gets the server's whole timeout, since its first start may be a download. */
const HTTP_TIMEOUT_MS = 15_000

export interface Probe {
  tools: JsonNode[]
  /** The URL that works, if the given one redirects to it. */
  movedTo?: string
}

/** Runs the handshake and lists the tools. The server need not be saved. */
export async function probeServer(store: Store, server: Server, target: Target, network?: Network): Promise<Probe> {
  let found = await attempt(store, server, target, network)
  const movedTo = target.transport === 'http' && !Array.isArray(found) ? slashRedirect(target.url, found) : undefined
  if (movedTo) found = await attempt(store, server, { ...target, url: movedTo } as Target, network)
  if (Array.isArray(found)) return { tools: found, movedTo }
  throw new Problem('upstream_failed', forOperator(found.failure))
}

async function attempt(store: Store, server: Server, target: Target, network?: Network): Promise<JsonNode[] | Failed> {
  const timeout_ms = target.transport === 'http' ? Math.min(server.timeout_ms, HTTP_TIMEOUT_MS) : server.timeout_ms
  const upstream = new Upstream({ ...server, timeout_ms }, openTransport(store, server, target, network))
  try {
    await upstream.transport.reload?.()
    const session = new ClientSession(upstream, { keyId: 'probe' })
    const opened = await session.open()
    return 'failure' in opened ? opened : await session.list('tools').finally(() => session.close())
  } finally {
    await upstream.transport.close(true)
  }
}

/** The same URL with its trailing slash added or removed, if that is where the server pointed. */
function slashRedirect(given: string, { status, headers: { location } }: Outcome): string | undefined {
  if (status < 300 || status >= 400 || !location || !URL.canParse(location, given)) return undefined
  const url = new URL(given)
  const { host, pathname } = new URL(location, given)
  url.pathname = url.pathname.endsWith('/') ? url.pathname.slice(0, -1) : `${url.pathname}/`
  // The scheme is not compared, as a server behind a TLS proxy often names http. Ours is kept.
  return host === url.host && pathname === url.pathname ? url.href : undefined
}
