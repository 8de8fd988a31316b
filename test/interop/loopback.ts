import { once } from 'node:events'
import { createServer, type RequestListener, request } from 'node:http'
import type { AddressInfo } from 'node:net'
import { pipeline } from 'node:stream'

export async function serveOnLoopback(listener: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1')
  await once(server, 'listening')
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`,
    stop: () => server.close().closeAllConnections(),
  }
}

/** The conformance suite cannot send a header of ours. This adds the key and changes nothing else, Host included. */
export function startKeyShim(proxyUrl: string, key: string) {
  return serveOnLoopback((incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${key}` }
    const forwarded = request(proxyUrl, { method: incoming.method, headers, agent: false }, (answer) => {
      outgoing.writeHead(answer.statusCode as number, answer.headers).flushHeaders()
      pipeline(answer, outgoing, () => {})
    })
    forwarded.on('error', () => outgoing.destroy())
    outgoing.on('close', () => forwarded.destroy())
    incoming.pipe(forwarded)
  })
}
