/**
 * A server that cannot run twice has one process on a machine. Whichever sablegw process needs it first starts it, and
 * offers it on a socket in the home. Each session, in that process or another, connects there and speaks as it would
 * to a process of its own. Besides JSON-RPC, the socket carries the arrays below, one to a line.
 */
import { createHash } from 'node:crypto'
import { join } from 'node:path'
import type { RefusalCode } from '../../../policy/refusal.ts'
import { socketPath } from '../../../sandbox/sockets.ts'
import { makePrivateFolder } from '../../../store/home.ts'
import type { CommandOptions } from '../command.ts'
import type { Ending } from '../connection.ts'

/** A session's first line. It is hung up on if the process was started with other settings. */
export type Hello = [keyId: string, settings: string]

export type Control =
  ['ready'] | ['oversized', id: number] | ['failed', id: number, code: RefusalCode, message: string] | ['ended', Ending]

const hash = (value: unknown): string => createHash('sha256').update(JSON.stringify(value)).digest('hex')

export const settingsOf = ({ server, target }: CommandOptions): string => hash([server.max_response_bytes, target])

export function socketOf({ home, server }: CommandOptions): string {
  if (process.platform === 'win32') return `\\\\.\\pipe\\sablegw-${hash([home.folder, server.id])}`
  const folder = join(home.folder, 'shared')
  makePrivateFolder(folder)
  return socketPath(folder, server.id)
}
