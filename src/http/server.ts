import { once } from 'node:events'
import { createServer, type RequestListener, type Server, type ServerResponse } from 'node:http'
import { type AddressInfo, Server as TcpServer } from 'node:net'
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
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
  /**
   * For a node behind a balancer: takes no new connections, and closes each open one after its next answer. Closing an
   * idle one at once could cut a request that is already on its way, which the balancer must not send again.
   */
  handOver(): Promise<void>
  /** Takes no new connections, and drops the rest once `drained` has resolved. */
  close(drained: Promise<void>): Promise<void>
}

/** Longer than a reverse proxy's or a client's usual, so that they are the ones to close an idle connection. */
const KEEP_ALIVE_MS = 125_000
/** Longer than the documented balancer keeps an idle connection. */
const HAND_OVER_MS = 2000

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
    async handOver() {
      server.prependListener('request', (_request, response) => (response.shouldKeepAlive = false))
      // Connections that the system has already taken would be reset, so they are accepted first.
      for (let isArriving = true, turns = 0; isArriving && turns < 100; turns++)
        isArriving = await Promise.race([
          once(server, 'connection').then(() => true),
          nextTurn().then(() => nextTurn(false)),
        ])
      const drained = new Promise((resolve) => TcpServer.prototype.close.call(server, resolve))
      await Promise.race([drained, sleep(HAND_OVER_MS, undefined, { ref: false })])
    },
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
