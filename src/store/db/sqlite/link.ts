import { once } from 'node:events'
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net'
import { type Link, type LinkAddress, MAX_REPLY_BYTES, MAX_REQUEST_BYTES, REPLY_PATIENCE_MS } from '../engine.ts'

const LOOPBACK = '127.0.0.1'

/** The processes of one machine talk over loopback, one connection for each request. */
export class LoopbackLink implements Link {
  #server: Server | undefined

  async listen(id: string, reply: (request: Buffer) => Promise<Buffer>): Promise<LinkAddress> {
    this.#server = createServer({ allowHalfOpen: true }, (socket) => {
      readAll(socket.unref(), MAX_REQUEST_BYTES, AbortSignal.timeout(REPLY_PATIENCE_MS))
        .then(async (request) => socket.end(await reply(request)))
        .catch(() => socket.destroy())
    })
    await once(this.#server.listen(0, LOOPBACK).unref(), 'listening')
    return { id, port: (this.#server.address() as AddressInfo).port }
  }

  async send({ port = 0 }: LinkAddress, request: Buffer, signal: AbortSignal): Promise<Buffer> {
    return readAll(connect({ port, host: LOOPBACK, allowHalfOpen: true }).end(request), MAX_REPLY_BYTES, signal)
  }

  close(): void {
    this.#server?.close()
  }
}

/** Reads until the other side has finished writing. The signal covers the socket's whole life. */
function readAll(socket: Socket, maxBytes: number, signal: AbortSignal): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = []
    let length = 0
    const cut = (): unknown => socket.destroy()
    signal.addEventListener('abort', cut)
    socket.on('data', (chunk: Buffer) => {
      length += chunk.length
      if (length > maxBytes) cut()
      else chunks.push(chunk)
    })
    socket.on('end', () => resolve(Buffer.concat(chunks))).on('error', reject)
    socket.on('close', () => {
      signal.removeEventListener('abort', cut)
      reject(new Error('The connection closed early'))
    })
  })
}
