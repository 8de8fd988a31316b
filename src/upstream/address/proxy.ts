/** The outbound proxy that HTTPS_PROXY names, for every https host that NO_PROXY does not. */
import type { Socket } from 'node:net'
import { unescape as decode } from 'node:querystring'
import ipaddr from 'ipaddr.js'
import { type buildConnector, Client } from 'undici'

const TUNNEL_TIMEOUT_MS = 15_000

/** Its message is a clause that agents may read, so it never holds the proxy's address or password. */
export class ProxyFailed extends Error {}

function isExempt(entry: string, host: string, port: number): boolean {
  if (ipaddr.isValidCIDR(entry)) {
    const [base, bits] = ipaddr.parseCIDR(entry)
    const address = ipaddr.isValid(host) ? ipaddr.parse(host) : undefined
    return address?.kind() === base.kind() && address.match(base, bits)
  }
  const [, name = entry, onlyPort] = /^\[(.*)\](?::(\d+))?$/.exec(entry) ?? /^([^:]*):(\d+)$/.exec(entry) ?? []
  const domain = name.replace(/^\*?\./, '')
  const isNamed = domain === '*' || host === domain || host.endsWith(`.${domain}`)
  return isNamed && (onlyPort === undefined || Number(onlyPort) === port)
}

/** As in curl, the lower-case variable wins, and a proxy given without a scheme is on http. */
export function proxyFor(host: string, port: number, env: NodeJS.ProcessEnv = process.env): URL | undefined {
  const given = (env.https_proxy || env.HTTPS_PROXY)?.trim()
  const exempt = (env.no_proxy || env.NO_PROXY)?.toLowerCase().match(/[^\s,]+/g)
  if (!given || exempt?.some((entry) => isExempt(entry, host, port))) return undefined
  const address = given.includes('://') ? given : `http://${given}`
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL(address)
  throw new ProxyFailed('HTTPS_PROXY must be an http:// or https:// URL')
}

/** Asks the proxy for a connection to `authority`, a host and port. `connect` dials the proxy. */
export async function openTunnel(proxy: URL, authority: string, connect: buildConnector.connector): Promise<Socket> {
  const client = new Client(proxy.origin, { connect, headersTimeout: TUNNEL_TIMEOUT_MS })
  const login = proxy.username && Buffer.from(`${decode(proxy.username)}:${decode(proxy.password)}`)
  const headers = { host: authority, ...(login && { 'proxy-authorization': `Basic ${login.toString('base64')}` }) }
  const { socket, statusCode } = await client
    .connect({ path: authority, headers })
    .catch((error: NodeJS.ErrnoException) => {
      throw new ProxyFailed(`the proxy in HTTPS_PROXY cannot be reached (${error.code ?? error.name})`)
    })
    .finally(() => client.close())
  if (statusCode === 200) return socket as Socket
  socket.on('error', () => {}).destroy()
  throw new ProxyFailed(`the proxy in HTTPS_PROXY answered HTTP ${statusCode}`)
}
