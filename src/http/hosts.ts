import type { IncomingMessage } from 'node:http'
import { isIP } from 'node:net'
import { hostname } from 'node:os'

/** Lower case, without port, brackets or a final dot. Undefined unless it is a plain host. */
export function hostnameOf(host: string): string | undefined {
  if (/[\s/\\@?#]/.test(host) || !URL.canParse(`http://${host}`)) return undefined
  return new URL(`http://${host}`).hostname.replace(/^\[|\]$|\.$/g, '')
}

/**
 * Keeps out web pages that point a name of their own at this address (DNS rebinding), or send requests across origins.
 * The function that it makes says why a request is refused, if it is.
 */
export function hostGuard(
  allowedHosts: string[],
  publicUrl: string | undefined,
): (request: IncomingMessage, isAllowedOrigin: boolean) => string | undefined {
  const machine = hostname().toLowerCase()
  const publicOrigin = publicUrl && new URL(publicUrl)
  const given = [...allowedHosts, ...(publicOrigin ? [publicOrigin.host] : [])].map(hostnameOf)
  const names = new Set(['localhost', machine, `${machine.replace(/\..*/, '')}.local`, ...given])
  let lastGoodHost: string | undefined

  function isOurs(host: string): boolean {
    const name = hostnameOf(host)
    return name !== undefined && (names.has(name) || isIP(name) !== 0 || name.endsWith('.localhost'))
  }

  function isSameOrigin(origin: string, host: string): boolean {
    if (!/^https?:/.test(origin) || !URL.canParse(origin)) return false
    const page = new URL(origin)
    return (
      page.host === new URL(`${page.protocol}//${host}`).host || (!!publicOrigin && page.origin === publicOrigin.origin)
    )
  }

  return ({ headers: { host = '', origin } }, isAllowedOrigin) => {
    if (host !== lastGoodHost && !isOurs(host)) {
      return 'The Host header does not name this gateway. To be reached by that name, start it with --allow-host NAME.'
    }
    lastGoodHost = host
    if (origin === undefined || isAllowedOrigin || isSameOrigin(origin, host)) return undefined
    return 'The Origin header does not match the Host. Behind a reverse proxy, start the gateway with --public-url; for a client in a web page, with --allow-origin.'
  }
}
