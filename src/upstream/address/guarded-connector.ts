import type { Socket } from 'node:net'
import { createSecureContext, rootCertificates } from 'node:tls'
import { buildConnector } from 'undici'
import { permittedAddresses } from './guard.ts'
import { type Network, systemNetwork } from './network.ts'

export interface GuardOptions {
  allowPrivate: boolean
  /** PEM certificates to trust beside the usual roots. */
  ca?: string
  network?: Network
}

/** An undici `connect` function. It resolves a name once and dials only what it checked, so DNS cannot rebind. */
export function guardedConnector({
  allowPrivate,
  ca,
  network = systemNetwork,
}: GuardOptions): buildConnector.connector {
  const startTls = buildConnector(ca ? { secureContext: createSecureContext({ ca: [...rootCertificates, ca] }) } : {})

  async function open(target: buildConnector.Options): Promise<Socket> {
    const secure = target.protocol === 'https:'
    const addresses = await permittedAddresses(target, allowPrivate, network)
    const socket = await network.connect(addresses, Number(target.port || (secure ? 443 : 80)))
    if (!secure) return socket
    return new Promise<Socket>((resolve, reject) => {
      startTls({ ...target, httpSocket: socket }, (error, secured) => (error ? reject(error) : resolve(secured)))
    }).catch((error: unknown) => {
      socket.destroy()
      throw error
    })
  }

  return (target, callback) => {
    open(target).then(
      (socket) => callback(null, socket),
      (error: Error) => callback(error, null),
    )
  }
}
