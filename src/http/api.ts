import { type Context, Hono } from 'hono'
import { delegateKey } from '../admin/keys/delegate.ts'
import type { Gateway } from '../gateway/gateway.ts'
import type { Agent } from '../gateway/keys/agent.ts'
import { creditOf } from '../gateway/keys/credit.ts'
import { Refusal } from '../policy/refusal.ts'
import { Problem } from '../problem.ts'
import { nodeCrypto } from '../receipts/node-crypto.ts'
import { verifyReceipt } from '../receipts/verify/verify.ts'
import { CLIENT_DOCUMENT_PATH, clientDocument, PORTAL_REDIRECT_PATH } from '../upstream/oauth/client-metadata.ts'
import { authenticateAdmin, authenticateScraper } from './admin-auth.ts'
import { ADMIN_ROUTES } from './admin-routes.ts'
import { ApiError, errorResponse } from './api-error.ts'
import type { CallCounts } from './call-counts.ts'
import { inPieces, isLongList } from './long-list.ts'
import { addConsentRoutes } from './oauth/consent-routes.ts'
import { addOAuthRoutes, lazyProvider } from './oauth/routes.ts'
import { servePortalFiles } from './portal-files.ts'
import { answerSignIn, answerSignOut } from './portal-session.ts'
import { bearerToken, expectedVersions, type NodeEnv, readBody, readInput } from './request-input.ts'
import { addSsoRoutes } from './sso-routes.ts'

/** What an agent sends here is stored. */
const MAX_DELEGATION_KIB = 16

/** The admin API, the portal, and what agents ask outside MCP. */
export function createApi(gateway: Gateway, counts: CallCounts): Hono<NodeEnv> {
  const { store } = gateway
  const app = new Hono<NodeEnv>()
  const onFault = (error: unknown): void => gateway.reportFault(error)
  let openApi: object | undefined

  async function authenticateAgent(c: Context): Promise<Agent> {
    const agent = await gateway.authenticate(bearerToken(c))
    if (agent instanceof Refusal) throw new ApiError(401, agent.code, agent.message)
    return agent
  }

  app.onError((error, c) => {
    if (error instanceof ApiError || error instanceof Problem) return errorResponse(c, error)
    onFault(error)
    return errorResponse(c, new ApiError(500, 'internal', 'The gateway failed unexpectedly; its log says why.'))
  })
  app.notFound((c) => errorResponse(c, new ApiError(404, 'not_found', 'There is no such route; see /v1/openapi.json.')))
  app.use('/v1/*', (c, next) => {
    c.header('cache-control', 'no-store')
    c.header('x-content-type-options', 'nosniff')
    return next()
  })

  app.get('/v1/openapi.json', async (c) => {
    openApi ??= (await import('./openapi.ts')).openApiDocument()
    return c.json(openApi)
  })
  app.get('/v1/receipts/signers', async (c) => c.json({ data: await store.signers.list() }))
  app.post('/v1/receipts/verify', async (c) => {
    const trusted = await store.signers.publicKeys()
    return c.json(verifyReceipt(nodeCrypto, await readBody(c), trusted))
  })

  servePortalFiles(app)
  app.post('/v1/sign-in', (c) => answerSignIn(c, store))
  app.post('/v1/sign-out', (c) => answerSignOut(c, store))
  addSsoRoutes(app, store, onFault)
  const providerFor = lazyProvider({ store, network: gateway.network, onFault })
  addOAuthRoutes(app, store, providerFor)
  addConsentRoutes(app, store, providerFor)
  app.get(CLIENT_DOCUMENT_PATH, async (c) => c.json(clientDocument(await store.settings.get('public_url'))))
  // The portal finishes the login, since a request that another site starts carries no sign-in.
  app.get(PORTAL_REDIRECT_PATH, (c) => c.redirect(`./#/login${new URL(c.req.url).search}`))
  app.get('/metrics', async (c) => {
    await authenticateScraper(c, store)
    return (await import('./metrics.ts')).scrape(gateway, counts)
  })

  app.get('/v1/credit', async (c) => c.json(await creditOf(store, await authenticateAgent(c))))
  app.post('/v1/keys/delegate', async (c) => {
    const parent = await authenticateAgent(c)
    return c.json(await delegateKey(store, parent, (await readBody(c, MAX_DELEGATION_KIB)).value()))
  })

  for (const [method, path, operation] of ADMIN_ROUTES) {
    app.on(method, path, async (c) => {
      const admin = {
        ...(await authenticateAdmin(c, store)),
        expectedVersions: expectedVersions(c),
        signal: c.req.raw.signal,
        gateway,
      }
      const result = await operation(admin, (await readInput(c, operation.input)) as never)
      if (result instanceof Response) return c.newResponse(result.body, result)
      if (isLongList(result))
        return c.body(ReadableStream.from(inPieces(result)), 200, { 'content-type': 'application/json' })
      const { version } = result as { version?: string }
      return c.json(result, 200, version ? { etag: `"${version}"` } : {})
    })
  }
  return app
}
