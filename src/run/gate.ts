import { randomBytes, timingSafeEqual } from 'node:crypto'
import type { IncomingMessage, ServerResponse } from 'node:http'
import { EgressProxy, type ProxyOptions, refuse } from '../sandbox/egress/proxy.ts'

interface GateOptions extends Omit<ProxyOptions, 'serveOwn'> {
  /** Serves a request that bore the run's token. The id is whatever the agent wrote after it. */
  serveMcp(request: IncomingMessage, response: ServerResponse, serverId: string): Promise<void>
}

/** An agent's proxy, which is also the way to its MCP servers. */
export class Gate extends EgressProxy {
  readonly #token: Buffer

  constructor({ serveMcp, ...options }: GateOptions) {
    const token = Buffer.from(randomBytes(24).toString('hex'))
    super({
      ...options,
      async serveOwn(request, response, path) {
        const [, text = '', serverId = ''] = /^\/([^/]+)\/(.*?)\/?$/.exec(path) ?? []
        const given = Buffer.from(text)
        if (given.length === token.length && timingSafeEqual(given, token)) await serveMcp(request, response, serverId)
        else refuse(response, 404, 'There is no such gate.\n')
      },
    })
    this.#token = token
  }

  urlOf(serverId: string): string {
    return `${this.origin}/${this.#token}/${serverId}`
  }
}
