import type { Server, Target } from '../store/registry/entities.ts'
import type { Store } from '../store/store.ts'
import type { Network } from './address/network.ts'
import { EitherHttpTransport } from './http/either-transport.ts'
import { HttpTransport } from './http/transport.ts'
import { OAuthTransport } from './oauth/oauth-transport.ts'
import { serverLog } from './stdio/logs-of-store.ts'
import { StdioTransport } from './stdio/stdio-transport.ts'
import type { Transport } from './transport.ts'

/** Connects to nothing and starts nothing until the first request. */
export function openTransport(
  store: Store,
  server: Server,
  target: Target,
  { network, personId }: { network?: Network; personId?: string } = {},
): Transport {
  if (target.transport === 'stdio') {
    return new StdioTransport(server, target, {
      home: store.home,
      log: serverLog(store, server.id),
      personId,
    })
  }
  return new OAuthTransport(
    store,
    { server, target, network, personId },
    new EitherHttpTransport(new HttpTransport(server, target, network)),
  )
}
