import type { Launch } from './launch.ts'

/** The first argument that makes sablegw the relay. */
export const RELAY_FLAG = '--sandbox-relay'

/** Where the run's folder appears in the sandbox. */
export const RUN_FOLDER = '/run/sablegw'
export const PROXY_SOCKET = 'proxy.sock'
export const CONTROL_SOCKET = 'control.sock'

/** The first line on the control socket. Each later line is the name of a signal. */
export interface RelayOrder extends Launch {
  proxyPort: number
  /** Loopback services of the host that `allowed_hosts` lists, as `host:port` by port. */
  forwards: [port: number, authority: string][]
}
