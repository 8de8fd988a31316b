import { type Context, Hono, type MiddlewareHandler } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import { delegateKey } from '../admin/keys/delegate.ts'
import type { Agent } from '../gateway/agent.ts'
import { creditOf } from '../gateway/credit.ts'
import type { Gateway } from '../gateway/gateway.ts'
import { Refusal } from '../policy/refusal.ts'
import { nodeCrypto } from '../receipts/node-crypto.ts'
import { verifyReceipt } from '../receipts/verify.ts'
import { explainStoreError } from '../store/database.ts'
import type { Store } from '../store/store.ts'
import { authenticateAdmin } from './admin-auth.ts'
import { ADMIN_ROUTES } from './admin-routes.ts'
import { ApiError, errorResponse } from './api-error.ts'
import { openApiDocument } from './openapi.ts'
import { bearerToken, readBody, readInput } from './request-input.ts'

const MAX_BODY_KIB = 1024
/** What an agent sends here is stored. */
const MAX_DELEGATION_KIB = 16

function limitBody(kib: number): MiddlewareHandler {
  return bodyLimit({
    maxSize: kib * 1024,
    onError(): never {
      throw new ApiError(413, 'request_too_large', `The body may be at most ${kib} KiB.`)
    },
  })
}

/** Every route other than MCP's own. */
export function createApp({ store, gateway }: { store: Store; gateway: Gateway }): Hono {
  const app = new Hono()
  let openApi: object | undefined

  function authenticateAgent(c: Context): Agent {
    const agent = gateway.authenticate(bearerToken(c))
    if (agent instanceof Refusal) throw new ApiError(401, agent.code, agent.message)
    return agent
  }

  app.onError((error, c) => errorResponse(c, explainStoreError(error, store.db.file)))
  app.notFound((c) => errorResponse(c, new ApiError(404, 'not_found', 'There is no such route; see /v1/openapi.json.')))
  app.use('/v1/*', (c, next) => {
    c.header('cache-control', 'no-store')
    c.header('x-content-type-options', 'nosniff')
    return next()
  })
  app.use('/v1/keys/delegate', limitBody(MAX_DELEGATION_KIB))
  app.use(limitBody(MAX_BODY_KIB))

  app.get('/healthz', (c) => c.json({ status: 'ok' }))
  app.get('/v1/openapi.json', (c) => {
    openApi ??= openApiDocument()
    return c.json(openApi)
  })
  app.get('/v1/receipts/signers', (c) => c.json({ data: store.signers.list() }))
  app.post('/v1/receipts/verify', async (c) => {
    const trusted = store.signers.list().map(({ signer }) => signer)
    return c.json(verifyReceipt(nodeCrypto, await readBody(c), trusted))
  })

  app.get('/v1/credit', (c) => c.json(creditOf(store, authenticateAgent(c))))
  app.post('/v1/keys/delegate', async (c) => {
    const parent = authenticateAgent(c)
    return c.json(await delegateKey(store, parent, (await readBody(c)).value()))
  })

  for (const [method, path, operation] of ADMIN_ROUTES) {
    app.on(method, path, async (c) => {
      const admin = authenticateAdmin(c, store)
      const result = await operation(admin, (await readInput(c, operation.input)) as never)
      return result instanceof Response ? c.newResponse(result.body, result) : c.json(result)
    })
  }
  return app
}
