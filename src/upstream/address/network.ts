import { lookup } from 'node:dns/promises'
import { once } from 'node:events'
import { connect, type Socket } from 'node:net'

export interface ResolvedAddress {
  address: string
  family: number
}

/** The two things the address guard asks of the outside world. */
export interface Network {
  resolve(hostname: string): Promise<ResolvedAddress[]>
  /** Opens a TCP connection to the first of these addresses that answers, and to no other. */
  connect(addresses: ResolvedAddress[], port: number): Promise<Socket>
}

const CONNECT_TIMEOUT_MS = 10_000
// Node abandons an address after 250 ms by default, which is less than one round trip to another continent.
const NEXT_ADDRESS_AFTER_MS = 2_000

export const systemNetwork: Network = {
  resolve: (hostname) => lookup(hostname, { all: true }),

  async connect(addresses, port) {
    const socket = connect({
      // Node tries several addresses only for a name. This one is never resolved: `lookup` answers for it.
      host: 'checked.invalid',
      lookup: (_name, _options, answer) => process.nextTick(answer, null, addresses),
      port,
      autoSelectFamily: true,
      autoSelectFamilyAttemptTimeout: NEXT_ADDRESS_AFTER_MS,
      noDelay: true,
      keepAlive: true,
      keepAliveInitialDelay: 60_000,
    })
    const giveUp = (): void => {
      socket.destroy(Object.assign(new Error('The connection timed out'), { code: 'ETIMEDOUT' }))
    }
    const timer = setTimeout(giveUp, CONNECT_TIMEOUT_MS)
    await once(socket, 'connect').finally(() => clearTimeout(timer))
    return socket
  },
}
