import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response'
import { type Context, Hono } from 'hono'
import type { Gateway } from '../gateway/gateway.ts'
import { ambiguous, bearerOf } from '../gateway/request/read-http.ts'
import { type McpRoute, serveMcp } from '../gateway/serve-mcp.ts'
import type { NodeEnv } from './request-input.ts'

const SUB_PATH = ambiguous("its URL goes on after the server's id")

/** The handlers take Node's own request and response, for the raw headers and for control over streams. */
export function mcpRoutes(gateway: Gateway): Hono<NodeEnv> {
  function serve(c: Context<NodeEnv>, route: Pick<McpRoute, 'serverRef' | 'refusal' | 'search'>): Response {
    const { incoming, outgoing } = c.env
    void serveMcp(gateway, incoming, outgoing, { secret: bearerOf(incoming), path: c.req.path, ...route })
    return RESPONSE_ALREADY_SENT
  }
  return new Hono<NodeEnv>()
    .all('/v1/mcp', (c) => serve(c, {}))
    .all('/v1/mcp/search', (c) => serve(c, { search: true }))
    .all('/v1/mcp/servers/:server', (c) => serve(c, { serverRef: c.req.param('server') }))
    .all('/v1/mcp/servers/:server/*', (c) => serve(c, { serverRef: c.req.param('server'), refusal: SUB_PATH }))
}
