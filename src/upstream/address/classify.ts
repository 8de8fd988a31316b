import { isIP } from 'node:net'
import ipaddr from 'ipaddr.js'

export type AddressClass = 'public' | 'private' | 'forbidden'

type Address = ipaddr.IPv4 | ipaddr.IPv6

/** Metadata services that lie outside the link-local ranges. */
const CLOUD_METADATA = [
  '100.100.100.200/32', // Alibaba
  '168.63.129.16/32', // Azure
  '192.0.0.192/32', // Oracle
  'fd00:ec2::/64', // AWS
  'fd20:ce::254/128', // Google
  'fd00:c1::a9fe:a9fe/128', // Oracle
  'fd00:a9fe:a9fe::1/128', // Akamai
  'fd00:42::42/128', // Scaleway
  'fd00:100::100:200/128', // Alibaba
]
const METADATA_RANGES = CLOUD_METADATA.map((range) => ipaddr.parseCIDR(range))
const NOT_A_HOST = new Set(['unspecified', 'multicast', 'broadcast'])
const GLOBAL_UNICAST = ipaddr.IPv6.parseCIDR('2000::/3')
const IPV4_COMPATIBLE = ipaddr.IPv6.parseCIDR('::/96')
const LOCAL_NAT64 = ipaddr.IPv6.parseCIDR('64:ff9b:1::/48')

/** The bytes that hold the IPv4 address behind a /48, /56, /64 or /96 prefix (RFC 6052, section 2.2). */
const NAT64_LAYOUTS = [
  [6, 7, 9, 10],
  [7, 9, 10, 11],
  [9, 10, 11, 12],
  [12, 13, 14, 15],
]

/** Whatever is not plainly on the internet is private, and whatever is not an IP address is forbidden. */
export function classifyAddress(ip: string): AddressClass {
  if (isIP(ip) === 0) return 'forbidden'
  const address = ipaddr.parse(ip.replace(/%.*/, ''))
  const classes = destinations(address).map(classify)
  if (classes.includes('forbidden')) return 'forbidden'
  return classes.includes('private') ? 'private' : 'public'
}

function classify(address: Address): AddressClass {
  if (mayServeMetadata(address) || NOT_A_HOST.has(address.range())) return 'forbidden'
  if (address instanceof ipaddr.IPv6 && !address.match(GLOBAL_UNICAST)) return 'private'
  return address.range() === 'unicast' ? 'public' : 'private'
}

function mayServeMetadata(address: Address): boolean {
  if (address.range() === 'linkLocal') return true
  return METADATA_RANGES.some(([base, bits]) => base.kind() === address.kind() && address.match(base, bits))
}

/** Where packets for this address may end up, once a translator or tunnel has unwrapped an embedded IPv4 address. */
function destinations(address: Address): Address[] {
  if (!(address instanceof ipaddr.IPv6) || address.range() === 'loopback') return [address]
  const bytes = address.toByteArray()
  const ipv4At = (start: number, mask = 0): Address =>
    new ipaddr.IPv4(bytes.slice(start, start + 4).map((byte) => byte ^ mask))

  if (address.match(LOCAL_NAT64)) {
    // The operator chooses the layout, so three of these four readings are noise; only a metadata hit counts.
    const readings = NAT64_LAYOUTS.map((layout) => new ipaddr.IPv4(bytes.filter((_, index) => layout.includes(index))))
    return [address, ...readings.filter(mayServeMetadata)]
  }
  switch (address.range()) {
    case 'ipv4Mapped':
    case 'rfc6145':
    case 'rfc6052':
      return [ipv4At(12)]
    case '6to4':
      return [ipv4At(2)]
    case 'teredo':
      return [ipv4At(4), ipv4At(12, 0xff)]
    default: {
      const isIsatap = address.parts[5] === 0x5efe && ((address.parts[4] ?? 0) & ~0x0300) === 0
      return isIsatap || address.match(IPV4_COMPATIBLE) ? [address, ipv4At(12)] : [address]
    }
  }
}
