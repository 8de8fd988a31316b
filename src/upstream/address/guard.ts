import { isIP } from 'node:net'
import { classifyAddress } from './classify.ts'
import { type Network, type ResolvedAddress, systemNetwork } from './network.ts'

export { classifyAddress, type Network, systemNetwork }

/** Its message is a clause that agents may read, so it never holds the host or the address. */
export class AddressRefused extends Error {}

const FORBIDDEN =
  'its address is link-local, cloud-metadata, unspecified or multicast, and those are never dialled; use another address, such as 127.0.0.1 for this machine'
const PRIVATE = 'its address is loopback or private; if that is intended, set allow_private (--allow-private)'
const PLAIN_HTTP = 'a public host needs https; change the URL to https://'
const UNRESOLVED_HTTP =
  'plain http is only for a loopback or private host; change the URL to https://, or set allow_private (--allow-private)'

type Target = Pick<URL, 'protocol' | 'hostname'>

/** Names that are never public, whoever resolves them. */
const PRIVATE_NAME = /^[^.]*\.?$|\.(localhost|local|localdomain|internal|intranet|lan|home|corp|arpa)\.?$/

export const withoutBrackets = (hostname: string): string => hostname.replace(/^\[(.*)\]$/, '$1')

export async function resolveHost({ hostname }: Target, network: Network): Promise<ResolvedAddress[]> {
  const host = withoutBrackets(hostname)
  const family = isIP(host)
  return family === 0 ? network.resolve(host) : [{ address: host, family }]
}

/**
 * A proxy resolves the name again, and may be the only one that can. Wherever it then connects, nothing is sent until
 * that host has shown a certificate for the name.
 */
export async function checkProxiedHost(target: Target, allowPrivate: boolean, network: Network): Promise<void> {
  await permittedAddresses(target, allowPrivate, network).catch((error) => {
    if (error instanceof AddressRefused) throw error
    if (!allowPrivate && PRIVATE_NAME.test(target.hostname)) throw new AddressRefused(PRIVATE)
  })
}

/**
 * The target's addresses that may be dialled. The rest are dropped rather than held against it, because a LAN name
 * often has a link-local or public address beside its private one.
 */
export async function permittedAddresses(
  target: Target,
  allowPrivate: boolean,
  network: Network,
): Promise<ResolvedAddress[]> {
  const addresses = await resolveHost(target, network)
  const refusals = addresses.map(({ address }) => refusalOf(address, target, allowPrivate))
  const permitted = addresses.filter((_, index) => refusals[index] === undefined)
  if (permitted.length > 0) return permitted
  throw new AddressRefused([PRIVATE, PLAIN_HTTP].find((refusal) => refusals.includes(refusal)) ?? FORBIDDEN)
}

function refusalOf(address: string, target: Target, allowPrivate: boolean): string | undefined {
  switch (classifyAddress(address)) {
    case 'public':
      return target.protocol === 'https:' ? undefined : PLAIN_HTTP
    case 'private':
      return allowPrivate ? undefined : PRIVATE
    case 'forbidden':
      return FORBIDDEN
  }
}

/** The check at registration. A name that does not resolve yet may pass, since every connection is checked again. */
export async function checkUrl(url: URL, allowPrivate: boolean, network: Network = systemNetwork): Promise<void> {
  if (url.protocol !== 'https:' && url.protocol !== 'http:') {
    throw new AddressRefused('its URL must start with https:// or http://')
  }
  try {
    await permittedAddresses(url, allowPrivate, network)
  } catch (error) {
    if (error instanceof AddressRefused) throw error
    if (url.protocol === 'http:' && !allowPrivate) throw new AddressRefused(UNRESOLVED_HTTP)
  }
}
