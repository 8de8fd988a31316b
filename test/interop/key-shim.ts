import { request } from 'node:http'
import { pipeline } from 'node:stream'
import { serveOnLoopback } from '../support/loopback.ts'

/**
 * The conformance suite cannot send a header of ours, and knows tools by their bare names. This adds the key, and for
 * the one URL a prefix to the name of a tool that is called. It changes nothing else, Host included.
 */
export function startKeyShim(url: string, key: string, prefix = '') {
  return serveOnLoopback(async (incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${key}` }
    let body = Buffer.concat(await incoming.toArray())
    const message = prefix && body.length > 0 ? JSON.parse(body.toString()) : undefined
    if (message?.method === 'tools/call') {
      message.params.name = prefix + message.params.name
      body = Buffer.from(JSON.stringify(message))
      headers['content-length'] = String(body.length)
      if (headers['mcp-name']) headers['mcp-name'] = prefix + headers['mcp-name']
    }
    const forwarded = request(url, { method: incoming.method, headers, agent: false }, (answer) => {
      outgoing.writeHead(answer.statusCode as number, answer.headers).flushHeaders()
      pipeline(answer, outgoing, () => {})
    })
    forwarded.on('error', () => outgoing.destroy())
    outgoing.on('close', () => forwarded.destroy())
    forwarded.end(body)
  })
}
