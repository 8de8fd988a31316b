import type { Socket } from 'node:net'
import { createSecureContext, rootCertificates } from 'node:tls'
import { buildConnector } from 'undici'
import { checkProxiedHost, permittedAddresses, resolveHost, withoutBrackets } from './guard.ts'
import { type Network, systemNetwork } from './network.ts'
import { openTunnel, proxyFor } from './proxy.ts'

export interface GuardOptions {
  allowPrivate: boolean
  /** PEM certificates to trust beside the usual roots. */
  ca?: string
  network?: Network
}

type Dial = (target: buildConnector.Options, port: number) => Promise<Socket>

/** An undici `connect` function, which starts TLS on what `dial` gives if the URL is https. */
function connector(dial: Dial, startTls: buildConnector.connector): buildConnector.connector {
  async function open(target: buildConnector.Options): Promise<Socket> {
    const secure = target.protocol === 'https:'
    const socket = await dial(target, Number(target.port || (secure ? 443 : 80)))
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

/** An undici `connect` function. It resolves a name once and dials only what it checked, so DNS cannot rebind. */
export function guardedConnector({
  allowPrivate,
  ca,
  network = systemNetwork,
}: GuardOptions): buildConnector.connector {
  const startTls = buildConnector(ca ? { secureContext: createSecureContext({ ca: [...rootCertificates, ca] }) } : {})
  // The operator chose the proxy, so its own address needs no permission.
  const toProxy = connector(async (proxy, port) => network.connect(await resolveHost(proxy, network), port), startTls)

  return connector(async (target, port) => {
    const host = withoutBrackets(target.hostname)
    const proxy = target.protocol === 'https:' ? proxyFor(host, port) : undefined
    if (!proxy) return network.connect(await permittedAddresses(target, allowPrivate, network), port)
    await checkProxiedHost(target, allowPrivate, network)
    return openTunnel(proxy, `${host.includes(':') ? `[${host}]` : host}:${port}`, toProxy)
  }, startTls)
}
