import { once } from 'node:events'
import { createServer, type RequestListener, type Server, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { getRequestListener } from '@hono/node-server'
import type { Gateway } from '../gateway/gateway.ts'
import { Problem } from '../problem.ts'
import { createApp } from './app.ts'
import type { CallCounts } from './call-counts.ts'
import { admitOrigin, answerPreflight } from './cross-origin.ts'
import { hostGuard } from './hosts.ts'

export interface ListenOptions {
  host: string
  port: number
  publicUrl: string | undefined
  allowedHosts: string[]
  /** Web pages that may be MCP clients. */
  allowedOrigins?: string[]
  tls: { cert: Buffer; key: Buffer } | undefined
}

export interface Listening {
  url: string
  /** Takes no new connections, and drops the rest once `drained` has resolved. */
  close(drained: Promise<void>): Promise<void>
}

/** Longer than a reverse proxy's or a client's usual, so that they are the ones to close an idle connection. */
const KEEP_ALIVE_MS = 125_000

function router(gateway: Gateway, counts: CallCounts, options: ListenOptions): RequestListener {
  const { allowedHosts, allowedOrigins = [], publicUrl } = options
  const refuseHost = hostGuard(allowedHosts, publicUrl)
  const app = createApp(gateway, counts)
  // It would otherwise replace the global Request and Response, which the OAuth client relies on.
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false, autoCleanupIncoming: false })

  return (request, response) => {
    const isAllowedOrigin = admitOrigin(allowedOrigins, request, response)
    const wrongHost = refuseHost(request, isAllowedOrigin)
    if (wrongHost) forbid(response, wrongHost)
    else if (isAllowedOrigin && request.method === 'OPTIONS') answerPreflight(request, response)
    else void listener(request, response)
  }
}

function forbid(response: ServerResponse, message: string): void {
  response
    .writeHead(403, { 'content-type': 'application/json' })
    .end(JSON.stringify({ error: { code: 'forbidden', message } }))
}

export async function listen(gateway: Gateway, counts: CallCounts, options: ListenOptions): Promise<Listening> {
  const { host, port, tls } = options
  const server = await (tls ? createTlsServer(tls) : createServer())
  server.keepAliveTimeout = KEEP_ALIVE_MS
  server.on('request', router(gateway, counts, options)).listen({ host, port, backlog: 4096 })
  await once(server, 'listening').catch(({ code }: NodeJS.ErrnoException) => {
    const cause =
      code === 'EADDRINUSE'
        ? 'the port is taken; stop what uses it, or choose another with --port'
        : `${code}; check --host and --port`
    throw new Problem('unavailable', `Cannot listen on ${host} port ${port}: ${cause}.`)
  })
  server.on('error', (error) => gateway.reportFault(error))
  return {
    url: `${tls ? 'https' : 'http'}://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async close(drained) {
      const closed = new Promise((resolve) => server.close(resolve))
      await drained
      server.closeIdleConnections()
      // The last answers get a moment to leave.
      const timer = setTimeout(() => server.closeAllConnections(), 1000)
      await closed
      clearTimeout(timer)
    },
  }
}

async function createTlsServer(tls: { cert: Buffer; key: Buffer }): Promise<Server> {
  const https = await import('node:https')
  try {
    return https.createServer(tls)
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    throw new Problem(
      'unavailable',
      `--tls-cert and --tls-key must be a matching certificate and key in PEM (${code}).`,
    )
  }
}
