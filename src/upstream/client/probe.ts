import type { Refusal } from '../../policy/refusal.ts'
import { Problem } from '../../problem.ts'
import type { Server, Target } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import type { Network } from '../address/network.ts'
import { forOperator } from '../failures.ts'
import { openTransport } from '../open-transport.ts'
import type { Failed, Outcome } from '../route.ts'
import { Upstream } from '../upstream.ts'
import { readListing, type ServerListing } from './read-listing.ts'
import { ClientSession } from './session.ts'

/** A person is waiting. A local command gets the server's whole timeout, since its first start may be a download. */
const HTTP_TIMEOUT_MS = 15_000

export interface ProbeOptions {
  network?: Network
  /** Whose login to use, on a server that takes each person's own. */
  personId?: string
  /** The client capabilities to declare, as JSON text. A server may list more tools for them. */
  capabilities?: string
  /** Also starts a second copy of a command, beside the first. */
  twice?: boolean
}

export interface Probe extends ServerListing {
  /** The URL that works, if the given one redirects to it. */
  movedTo?: string
  /** The second copy failed, as it does when the first holds a port or a lock. */
  cannotRunTwice?: boolean
}

export class ProbeFailed extends Problem {
  readonly failure: Refusal

  constructor(failure: Refusal) {
    super('upstream_failed', forOperator(failure))
    this.failure = failure
  }
}

/** Runs the handshake and reads the listings. The server need not be saved. */
export async function probeServer(
  store: Store,
  server: Server,
  target: Target,
  options: ProbeOptions = {},
): Promise<Probe> {
  let found = await attempt(store, server, target, options)
  const movedTo = target.transport === 'http' && 'failure' in found ? slashRedirect(target.url, found) : undefined
  if (movedTo) found = await attempt(store, server, { ...target, url: movedTo } as Target, options)
  if ('failure' in found) throw new ProbeFailed(found.failure)
  return { ...found, movedTo }
}

async function attempt(store: Store, server: Server, target: Target, options: ProbeOptions): Promise<Probe | Failed> {
  const timeout_ms = target.transport === 'http' ? Math.min(server.timeout_ms, HTTP_TIMEOUT_MS) : server.timeout_ms
  const upstream = new Upstream({ ...server, timeout_ms }, openTransport(store, server, target, options))
  const first = new ClientSession(upstream, { keyId: 'probe', capabilities: options.capabilities })
  try {
    await upstream.transport.reload?.()
    const listing = await readListing(first)
    if ('failure' in listing || !options.twice || target.transport !== 'stdio' || target.shared) return listing
    const second = await readListing(new ClientSession(upstream, { keyId: 'probe', scope: 'second' }))
    return { ...listing, cannotRunTwice: 'failure' in second }
  } finally {
    await first.close()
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
