/** The gateway as the authorization server of its own MCP URLs. docs/people.md follows a client through it. */
import type { IncomingMessage } from 'node:http'
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response'
import type { Context, Hono } from 'hono'
import { cors } from 'hono/cors'
import type Provider from 'oidc-provider'
import { mcpPathOf, OAUTH_SCOPE, publicUrlFor, RESOURCE_METADATA_PATH } from '../../gateway/keys/access-tokens.ts'
import type { Store } from '../../store/store.ts'
import type { NodeEnv } from '../request-input.ts'
import type { ProviderOptions } from './provider.ts'

const DISCOVERY_PATH = '/.well-known/openid-configuration'

/** Gives the provider, and makes the request look to it as it did to the client, whatever proxy lies between. */
export type ProviderFor = (request: IncomingMessage) => Promise<Provider>

/** On loading, the library warns about any runtime but the Node versions that its authors test. Our tests run it. */
async function load(): Promise<typeof import('./provider.ts')> {
  const { warn } = console
  console.warn = () => {}
  return import('./provider.ts').finally(() => Object.assign(console, { warn }))
}

export function lazyProvider(options: Omit<ProviderOptions, 'issuer'>): ProviderFor {
  let library: ReturnType<typeof load> | undefined
  let current: Provider | undefined
  return async (request) => {
    const issuer = await options.store.settings.get('public_url')
    library ??= load()
    if (current?.issuer !== issuer) {
      const made = await (await library).createProvider({ ...options, issuer })
      // Another request may have made one meanwhile, and its counts must stand.
      if (current?.issuer !== issuer) current = made
    }
    const { protocol, host, origin } = new URL(issuer)
    Object.assign(request.headers, { 'x-forwarded-proto': protocol.slice(0, -1), 'x-forwarded-host': host })
    Object.assign(request, { baseUrl: issuer.slice(origin.length) })
    return current
  }
}

export function addOAuthRoutes(app: Hono<NodeEnv>, store: Store, providerFor: ProviderFor): void {
  async function pass({ env: { incoming, outgoing } }: Context<NodeEnv>, path?: string): Promise<Response> {
    const provider = await providerFor(incoming)
    if (path) incoming.url = path
    await provider.callback()(incoming, outgoing)
    return RESPONSE_ALREADY_SENT
  }

  app.use(`${RESOURCE_METADATA_PATH}/*`, cors())
  app.get(`${RESOURCE_METADATA_PATH}/*`, async (c) => {
    const path = c.req.path === RESOURCE_METADATA_PATH ? '/v1/mcp' : mcpPathOf(c.req.path)
    if (!path) return c.notFound()
    const issuer = await store.settings.get('public_url')
    const metadata = {
      resource: publicUrlFor(issuer, c.req.header('host')) + path,
      resource_name: 'sablegw',
      authorization_servers: [issuer],
      scopes_supported: [OAUTH_SCOPE],
      bearer_methods_supported: ['header'],
    }
    return c.json(metadata)
  })
  // An issuer with a path has that path after these names (RFC 8414, section 3.1).
  app.on(['GET', 'OPTIONS'], '/.well-known/oauth-authorization-server/*', (c) => pass(c, DISCOVERY_PATH))
  app.on(['GET', 'OPTIONS'], `${DISCOVERY_PATH}/*`, (c) => pass(c, DISCOVERY_PATH))
  app.on(['GET', 'POST', 'OPTIONS'], '/oauth/*', (c) => pass(c))
}
