import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response'
import { type Context, Hono } from 'hono'
import type { Gateway } from '../gateway/gateway.ts'
import { ambiguous, bearerOf } from '../gateway/request/read-http.ts'
import { type McpRoute, serveMcp } from '../gateway/serve-mcp.ts'
import type { NodeEnv } from './request-input.ts'

const SUB_PATH = ambiguous("its URL goes on after the server's id")

/** The handlers take Node's own request and response, for the raw headers and for control over streams. */
export function mcpRoutes(gateway: Gateway): Hono<NodeEnv> {
  function serve(c: Context<NodeEnv>, { serverRef, refusal, search }: Omit<McpRoute, 'secret'>): Response {
    const { incoming, outgoing } = c.env
    void serveMcp(gateway, incoming, outgoing, {
      secret: bearerOf(incoming),
      path: c.req.path,
      serverRef,
      refusal,
      search,
    })
    return RESPONSE_ALREADY_SENT
  }
  return new Hono<NodeEnv>()
    .all('/v1/mcp', (c) => serve(c, {}))
    .all('/v1/mcp/search', (c) => serve(c, { search: true }))
    .all('/v1/mcp/servers/*', (c) => {
      const rest = c.req.path.slice('/v1/mcp/servers/'.length)
      const slash = rest.indexOf('/')
      return serve(c, slash < 0 ? { serverRef: rest } : { serverRef: rest.slice(0, slash), refusal: SUB_PATH })
    })
}
