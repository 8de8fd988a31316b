import { isIP } from 'node:net'

/** A host in its one spelling, and a port. */
export interface Endpoint {
  host: string
  port: number
}

/** An entry of `allowed_hosts`. */
export interface HostRule {
  host: string
  /** Whether names below the host match too. */
  subdomains: boolean
  /** Without one, the rule is for ports 80 and 443 at public addresses. */
  port: number | undefined
}

const WEB_PORTS = [80, 443]

/** The URL parser has already folded case, Unicode and the many ways to write an IP address. */
export function hostOf(url: URL): string {
  const host = url.hostname.replace(/^\[(.*)\]$/, '$1').replace(/(?<!\.)\.+$/, '')
  const mapped = /^::ffff:(\w{1,4}):(\w{1,4})$/.exec(host)
  if (!mapped) return host
  const halves = mapped.slice(1).map((half) => Number.parseInt(half, 16))
  return halves.flatMap((half) => [half >> 8, half & 0xff]).join('.')
}

export const endpointOf = (url: URL): Endpoint => ({
  host: hostOf(url),
  port: Number(url.port || (url.protocol === 'https:' ? 443 : 80)),
})

export const authorityOf = ({ host, port }: Endpoint): string => `${isIP(host) === 6 ? `[${host}]` : host}:${port}`

/** Reads `host`, `host:port` or `[v6]:port`, and nothing more. */
export function parseAuthority(text: string): { host: string; port: number | undefined } | undefined {
  const [, name, port] = /^(\[[\da-f:.]+\]|[\p{L}\p{M}\p{N}_.-]{1,254})(?::(\d{1,5}))?$/iu.exec(text) ?? []
  if (!name || !URL.canParse(`http://${text}`) || Number(port) === 0) return undefined
  const host = hostOf(new URL(`http://${name}`))
  return host.split('.').includes('') ? undefined : { host, port: port ? Number(port) : undefined }
}

export function parseHostRule(text: string): HostRule | undefined {
  const subdomains = text.startsWith('.')
  const authority = parseAuthority(text.slice(Number(subdomains)))
  return authority && !(subdomains && isIP(authority.host)) ? { ...authority, subdomains } : undefined
}

/** The rule, or what is wrong with the text. */
export function readAllowedHost(text: string, classify: (address: string) => string): HostRule | string {
  const rule = parseHostRule(text)
  if (!rule) return 'must be host, .domain or host:port, with no scheme, path or "*"'
  const kind = isIP(rule.host) ? classify(rule.host) : isLoopback(rule.host) ? 'private' : 'public'
  if (kind === 'forbidden')
    return 'is a link-local, cloud-metadata, unspecified or multicast address, and those are never dialled'
  return kind === 'private' && rule.port === undefined ? 'is a private address, so it must be given as host:port' : rule
}

export const isLoopback = (host: string): boolean =>
  isIP(host) ? host === '::1' || host.startsWith('127.') : /(^|\.)localhost$/.test(host)

const meansThisMachine = (host: string): boolean => isLoopback(host) || host === 'host.docker.internal'

export const isSameHost = (a: string, b: string): boolean => a === b || (meansThisMachine(a) && meansThisMachine(b))

const names = (rule: HostRule, host: string): boolean =>
  host === rule.host || (rule.subdomains && host.endsWith(`.${rule.host}`))

export const admits = (rule: HostRule, { host, port }: Endpoint): boolean =>
  names(rule, host) && (rule.port === undefined ? WEB_PORTS.includes(port) : rule.port === port)

/** Only a port of its own sets another service apart from a server on the same host. The web's two count as one. */
export const sharesPort = (port: number, server: Endpoint): boolean => port === server.port || WEB_PORTS.includes(port)

/** Whether the rule would be a way to this server that passes no gate. */
export const covers = (rule: HostRule, server: Endpoint): boolean =>
  (names(rule, server.host) || isSameHost(rule.host, server.host)) && sharesPort(rule.port ?? 443, server)
