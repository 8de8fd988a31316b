import type { Server, Target } from '../store/entities.ts'
import type { Store } from '../store/store.ts'
import { HttpTransport } from './http-transport.ts'
import type { Network } from './network.ts'
import type { Transport } from './transport.ts'

/** Connects to nothing and starts nothing until the first request. */
export function openTransport(_store: Store, server: Server, target: Target, network?: Network): Transport {
  if (target.transport === 'stdio') throw new Error('no stdio transport')
  return new HttpTransport(server, target, network)
}
