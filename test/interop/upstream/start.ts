import { randomUUID } from 'node:crypto'
import { localhostHostValidation, localhostOriginValidation, toNodeHandler } from '@modelcontextprotocol/node'
import {
  createMcpHandler,
  isLegacyRequest,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server'
import { serveOnLoopback } from '../../support/loopback.ts'
import { newServer } from './catalogue.ts'
import { servePolling } from './polling.ts'
import { serveTask } from './tasks.ts'

/** One URL that serves 2025 clients with sessions, and 2026-07-28 clients without. */
export function startConformanceUpstream() {
  const modern = createMcpHandler(() => newServer(modern.notify), { legacy: 'reject' })
  const sessions = new Map()

  async function serveSession(request: Request) {
    const id = request.headers.get('mcp-session-id')
    if (id) return sessions.get(id)?.handleRequest(request) ?? new Response(null, { status: 404 })
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (newId) => void sessions.set(newId, transport),
    })
    await newServer(modern.notify).connect(transport)
    return transport.handleRequest(request)
  }

  const guards = [localhostHostValidation(), localhostOriginValidation()]
  const serve = toNodeHandler({
    fetch: async (request) =>
      (await isLegacyRequest(request))
        ? ((await servePolling(request)) ?? serveSession(request))
        : ((await serveTask(request)) ?? modern.fetch(request)),
  })
  return serveOnLoopback((request, response) => {
    if (guards.every((guard) => guard(request, response))) serve(request, response)
  })
}
