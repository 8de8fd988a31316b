import { request } from 'node:http'
import { pipeline } from 'node:stream'
import { serveOnLoopback } from '../support/loopback.ts'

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
