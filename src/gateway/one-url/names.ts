import { nodeCrypto } from '../../receipts/node-crypto.ts'

/** What every well-known client and model API accepts as a tool's name. */
const MAX_LENGTH = 64
const PLAIN = /^[\w-]+$/
const HASH_SUFFIX = /-h[0-9a-f]{8}$/

export const isHashed = (name: string): boolean => HASH_SUFFIX.test(name)

/**
 * `server__tool` where that is safe. Otherwise it is cut to fit and ends in a hash of the real names, so it depends on
 * nothing else that is registered. A server ending in `_` would blur where its name stops.
 */
export function exposedName(server: string, tool: string): string {
  const name = `${server}__${tool}`
  if (name.length <= MAX_LENGTH && PLAIN.test(name) && !isHashed(name) && !server.endsWith('_')) return name
  const suffix = `-h${nodeCrypto.sha256(`${server}/${tool}`).slice(0, 8)}`
  return name.replace(/[^\w-]/g, '_').slice(0, MAX_LENGTH - suffix.length) + suffix
}
