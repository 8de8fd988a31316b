import { once } from 'node:events'
import { chmodSync, closeSync, openSync } from 'node:fs'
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

/** Linux only. A socket's path may be about 100 bytes long, so the folder is named by a descriptor. */
export async function listenIn(folder: string, name: string, server: Server): Promise<void> {
  const descriptor = openSync(folder, 'r')
  server.once('close', () => closeSync(descriptor))
  await once(server.listen(`/proc/self/fd/${descriptor}/${name}`), 'listening')
  chmodSync(join(folder, name), 0o600)
}
