import { request as httpRequest, type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http'
import type { Socket } from 'node:net'
import { type Duplex, pipeline } from 'node:stream'
import { joinSockets } from '../sockets.ts'
import { dialAllowed, EgressRefused, type EgressRules } from './guard.ts'
import { authorityOf, type Endpoint, endpointOf } from './hosts.ts'

export interface EgressOptions extends EgressRules {
  onBlocked(attempt: { host: string; method: string; reason: string }): Promise<void>
}

interface Failure {
  status: number
  text: string
}

const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|upgrade|expect)$/

function endToEnd({ headers }: IncomingMessage): IncomingMessage['headers'] {
  const named = headers.connection?.toLowerCase().split(/\s*,\s*/) ?? []
  // Without these two a body would be read as the next request.
  const frames = (name: string): boolean => name === 'content-length' || name === 'transfer-encoding'
  const crosses = (name: string): boolean => frames(name) || !(HOP_BY_HOP.test(name) || named.includes(name))
  return Object.fromEntries(Object.entries(headers).filter(([name]) => crosses(name)))
}

async function dial(options: EgressOptions, target: Endpoint, method: string): Promise<Socket | Failure> {
  const host = authorityOf(target)
  try {
    return await dialAllowed(options, target)
  } catch (error) {
    if (!(error instanceof EgressRefused)) return { status: 502, text: `sablegw could not reach ${host}.\n` }
    await options.onBlocked({ host, method, reason: error.message })
    return { status: 403, text: `sablegw does not let this agent reach ${host}. The run's log says why.\n` }
  }
}

export function refuseTunnel(client: Duplex, { status, text }: Failure): void {
  const head = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\ncontent-type: text/plain\r\nconnection: close`
  client.resume().end(`${head}\r\ncontent-length: ${Buffer.byteLength(text)}\r\n\r\n${text}`)
}

export const TUNNEL_OPEN = 'HTTP/1.1 200 Connection established\r\n\r\n'

/** Answers CONNECT. */
export async function tunnel(options: EgressOptions, client: Duplex, target: Endpoint): Promise<void> {
  const upstream = await dial(options, target, 'CONNECT')
  if ('status' in upstream) return refuseTunnel(client, upstream)
  client.write(TUNNEL_OPEN)
  joinSockets(client, upstream)
}

/** Answers a plain HTTP request that names a whole URL. */
export async function forward(
  options: EgressOptions,
  request: IncomingMessage,
  response: ServerResponse,
  url: URL,
): Promise<void> {
  const fail = ({ status, text }: Failure): void => {
    if (response.headersSent) response.destroy()
    else response.writeHead(status, { 'content-type': 'text/plain' }).end(text)
  }
  const upstream = await dial(options, endpointOf(url), request.method as string)
  if ('status' in upstream) return fail(upstream)
  if (request.socket.destroyed) return void upstream.destroy()
  response.on('close', () => upstream.destroy())
  const outgoing = httpRequest({
    createConnection: () => upstream,
    method: request.method,
    path: url.pathname + url.search,
    // The agent's own Host could pick another site at the same address.
    headers: { ...endToEnd(request), host: url.host },
  })
  outgoing.on('error', () => fail({ status: 502, text: `${url.host} gave no usable answer.\n` }))
  outgoing.on('response', (answer) => {
    const { 'transfer-encoding': _, ...headers } = endToEnd(answer)
    response
      .writeHead((answer.statusCode as number) < 200 ? 502 : (answer.statusCode as number), headers)
      .flushHeaders()
    pipeline(answer, response, () => {})
  })
  request.pipe(outgoing)
}
