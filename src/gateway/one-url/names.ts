/** How the one URL names the tools, prompts, resources and tasks of many servers, each in a way that leads back. */
import { nodeCrypto } from '../../receipts/node-crypto.ts'

/** Model APIs stop at 64, and clients add a prefix of their own. */
const MAX_LENGTH = 50
export const PREFIX_END = '__'
const PLAIN = /^[\w-]+$/
const HASH_SUFFIX = /-h[0-9a-f]{8}$/

export const isHashed = (name: string): boolean => HASH_SUFFIX.test(name)

export const hashSuffix = (server: string, name: string): string =>
  `-h${nodeCrypto.sha256(`${server}/${name}`).slice(0, 8)}`

/**
 * `server__tool` where that is safe. Otherwise it is cut to fit and ends in a hash of the real names, so it depends on
 * nothing else that is registered. A server ending in `_` would blur where its name stops.
 */
export function exposedName(server: string, tool: string): string {
  const name = server + PREFIX_END + tool
  if (name.length <= MAX_LENGTH && PLAIN.test(name) && !isHashed(name) && !server.endsWith('_')) return name
  const suffix = hashSuffix(server, tool)
  return name.replace(/[^\w-]/g, '_').slice(0, MAX_LENGTH - suffix.length) + suffix
}

/** A server's name, and what that server calls the thing. */
export type Address = [server: string, own: string]

function splitAt(text: string, separator: string): Address | undefined {
  const cut = text.indexOf(separator)
  return cut > 0 ? [text.slice(0, cut), text.slice(cut + separator.length)] : undefined
}

export const readName = (name: string): Address | undefined => splitAt(name, PREFIX_END)

const APP = 'ui://'
export const RESOURCE_SCHEME = 'sablegw://'

/** A prefix, so that it serves for templates too. Hosts know an app by its scheme, which therefore stays. */
export const exposedUri = (server: string, uri: string): string =>
  uri.startsWith(APP) ? `${APP}${server}/${uri.slice(APP.length)}` : `${RESOURCE_SCHEME}${server}/${uri}`

export function readUri(uri: string): Address | undefined {
  if (uri.startsWith(RESOURCE_SCHEME)) return splitAt(uri.slice(RESOURCE_SCHEME.length), '/')
  const app = uri.startsWith(APP) ? splitAt(uri.slice(APP.length), '/') : undefined
  return app && [app[0], APP + app[1]]
}

export const exposedTaskId = (server: string, taskId: string): string => `${server}:${taskId}`

export const readTaskId = (taskId: string): Address | undefined => splitAt(taskId, ':')

export const isWebUri = (uri: string): boolean => /^https?:/i.test(uri)
