import { once } from 'node:events'
import { closeSync, openSync, rmSync } from 'node:fs'
import type { Server } from 'node:net'
import { join } from 'node:path'
import { type Duplex, pipeline } from 'node:stream'

/** Passes bytes both ways. Each direction ends by itself, and a failure ends both. */
export function joinSockets(a: Duplex, b: Duplex): void {
  const onEnd = (error: Error | null): void => {
    if (error) for (const socket of [a, b]) socket.destroy()
  }
  a.allowHalfOpen = true
  b.allowHalfOpen = true
  pipeline(a, b, onEnd)
  pipeline(b, a, onEnd)
}

const descriptors = new Map<string, number>()

/** A socket's path may be about 100 bytes long, so on Linux a folder with a long one is named by a descriptor. */
export function socketPath(folder: string, name: string): string {
  const path = join(folder, name)
  if (Buffer.byteLength(path) < 100 || process.platform !== 'linux') return path
  if (!descriptors.has(folder)) descriptors.set(folder, openSync(folder, 'r'))
  return `/proc/self/fd/${descriptors.get(folder)}/${name}`
}

/** Ends the use of a folder's `socketPath`s. */
export function removeSocketFolder(folder: string): void {
  const descriptor = descriptors.get(folder)
  if (descriptors.delete(folder)) closeSync(descriptor as number)
  rmSync(folder, { recursive: true, force: true })
}

export async function listenIn(folder: string, name: string, server: Server): Promise<void> {
  await once(server.listen(socketPath(folder, name)), 'listening')
}
