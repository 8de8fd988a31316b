import { isIP, type Socket } from 'node:net'
import { networkInterfaces } from 'node:os'
import { admits, type Endpoint, type HostRule, isLoopback, isSameHost, sharesPort } from './hosts.ts'

interface ResolvedAddress {
  address: string
  family: number
}

/** What the guard asks of the outside world. */
interface EgressNetwork {
  resolve(hostname: string): Promise<ResolvedAddress[]>
  classify(address: string): 'public' | 'private' | 'forbidden'
  connect(addresses: ResolvedAddress[], port: number): Promise<Socket>
}

export interface EgressRules {
  allowedHosts: HostRule[]
  /** Every declared or registered server, as of now. */
  servers(): Promise<Endpoint[]>
  network: EgressNetwork
}

/** The message is for the ledger. The agent is not told why, lest it learn where a server is. */
export class EgressRefused extends Error {}

const IS_SERVER = 'It is an MCP server, which may be reached only through the gate.'

/** Connects to a host that the agent may reach. A name is resolved once, and only checked addresses are dialled. */
export async function dialAllowed({ allowedHosts, servers, network }: EgressRules, target: Endpoint): Promise<Socket> {
  const rules = allowedHosts.filter((rule) => admits(rule, target))
  if (rules.length === 0) throw new EgressRefused('It is not in allowed_hosts.')
  const rivals = (await servers()).filter((server) => sharesPort(target.port, server))
  if (rivals.some(({ host }) => isSameHost(host, target.host))) throw new EgressRefused(IS_SERVER)

  const addresses = await resolve(network, target.host)
  const isPrivate = ({ address }: ResolvedAddress): boolean => network.classify(address) === 'private'
  const mayBePrivate = rules.some(({ port }) => port !== undefined)
  const permitted = addresses.filter(
    (each) => network.classify(each.address) === 'public' || (mayBePrivate && isPrivate(each)),
  )
  if (permitted.length === 0) {
    throw new EgressRefused(
      addresses.some(isPrivate)
        ? 'Its address is private, and allowed_hosts does not list it as host:port.'
        : 'Its address is link-local, cloud-metadata, unspecified or multicast.',
    )
  }

  // Unrelated public sites share addresses, but on a private network the same address and port is the same service.
  const machines = permitted.filter(isPrivate).map(machineOf)
  const onSamePort = machines.length > 0 ? rivals.filter(({ port }) => port === target.port) : []
  const taken = await Promise.all(onSamePort.map(({ host }) => resolve(network, host).catch(() => [])))
  if (taken.flat().some((address) => machines.includes(machineOf(address)))) throw new EgressRefused(IS_SERVER)
  return network.connect(permitted, target.port)
}

async function resolve(network: EgressNetwork, host: string): Promise<ResolvedAddress[]> {
  const family = isIP(host)
  return family === 0 ? network.resolve(host) : [{ address: host, family }]
}

/** A server here may listen on every address that this machine has. */
function machineOf({ address }: ResolvedAddress): string {
  const plain = address.replace(/^::ffff:(?=\d+\.)/, '')
  const own = Object.values(networkInterfaces()).flat()
  return isLoopback(plain) || own.some((each) => each?.address === plain) ? 'localhost' : plain
}
