import { Hono } from 'hono'
import type { Gateway } from '../gateway/gateway.ts'
import type { CallCounts } from './call-counts.ts'
import { mcpRoutes } from './mcp-routes.ts'
import type { NodeEnv } from './request-input.ts'

type App = Hono<NodeEnv>

/** Without its query, or a slash at its end. */
function pathOf(url: string): string {
  const query = url.indexOf('?')
  const path = query < 0 ? url : url.slice(0, query)
  return path.length > 1 && path.endsWith('/') ? path.slice(0, -1) : path
}

export function createApp(gateway: Gateway, counts: CallCounts): App {
  // Routed by the path as it was sent: one with `..` in it may have meant something else to a proxy in front.
  const app: App = new Hono({ getPath: (_, options) => pathOf(options?.env?.incoming.url ?? '') })

  app.route('/', mcpRoutes(gateway))
  app.get('/healthz', async (c) => {
    const reason = await gateway.store.whyNotRecording()
    return reason === undefined ? c.json({ status: 'ok' }) : c.json({ status: 'unavailable', reason }, 503)
  })
  // The other routes are loaded by their first request, so a gateway that only passes calls starts without them. They
  // are not a `*` route, since Hono is quickest with a path that only one route matches.
  let api: Promise<App> | undefined
  return app.notFound(async (c) => {
    api ??= import('./api.ts').then(({ createApi }) => createApi(gateway, counts))
    return (await api).fetch(c.req.raw, c.env)
  })
}
