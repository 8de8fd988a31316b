import type { Context } from 'hono'
import type { Admin } from '../admin/operation.ts'
import type { Store } from '../store/store.ts'
import { ApiError } from './api-error.ts'
import { signedInAdmin } from './portal-session.ts'
import { bearerToken } from './request-input.ts'

/** Who is asking, if the request may manage the gateway. */
export async function authenticateAdmin(c: Context, store: Store): Promise<Admin> {
  if ((await store.adminTokens.scopeOf(bearerToken(c))) === 'admin') return { store, actor: 'api', isLocal: false }
  const admin = await signedInAdmin(c, store)
  if (admin) return admin
  throw new ApiError(401, 'unauthorized', 'This needs a current admin token; get one with "sablegw session".')
}

export async function authenticateScraper(c: Context, store: Store): Promise<void> {
  const scope = await store.adminTokens.scopeOf(bearerToken(c))
  if (scope === 'metrics' || scope === 'admin') return
  throw new ApiError(401, 'unauthorized', 'This needs a token; get one with "sablegw session --metrics".')
}
