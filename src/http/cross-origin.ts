import type { IncomingMessage, ServerResponse } from 'node:http'

/** The MCP URLs and what a client needs to sign in. None of them goes by a cookie. */
const OPEN_PATHS = /^\/(v1\/mcp(\/|\?|$)|\.well-known\/|oauth\/(token|register|revoke)(\?|$))/

const EXPOSED = [
  ...['mcp-session-id', 'mcp-protocol-version', 'www-authenticate', 'retry-after'],
  ...['x-sable-error', 'x-sable-receipt', 'x-sable-receipt-sig', 'x-sable-receipt-signer'],
].join(', ')

/** Lets a page of one of these origins be an MCP client. Returns whether the request is such a page's. */
export function admitOrigin(origins: string[], { headers, url }: IncomingMessage, response: ServerResponse): boolean {
  if (!headers.origin || !origins.includes(headers.origin) || !OPEN_PATHS.test(url as string)) return false
  response.setHeader('access-control-allow-origin', headers.origin)
  response.setHeader('access-control-expose-headers', EXPOSED)
  response.setHeader('vary', 'Origin')
  return true
}

/** A browser asks before it sends a request with a key. The headers cannot be listed, as a tool may name its own. */
export function answerPreflight({ headers }: IncomingMessage, response: ServerResponse): void {
  response.writeHead(204, {
    'access-control-allow-methods': 'POST, GET, DELETE',
    'access-control-allow-headers': headers['access-control-request-headers'] ?? '',
    'access-control-allow-private-network': 'true',
    'access-control-max-age': '600',
  })
  response.end()
}
