import type { Context } from 'hono'
import type { Admin } from '../admin/operation.ts'
import { AUDITORS, checkRole } from '../admin/roles.ts'
import { holderOf } from '../admin/sign-in/holder.ts'
import type { Store } from '../store/store.ts'
import { ApiError } from './api-error.ts'
import { signedInAdmin } from './portal-session.ts'
import { bearerToken } from './request-input.ts'

/** Who is asking. What they may do is for each operation to say. */
export async function authenticateAdmin(c: Context, store: Store): Promise<Admin> {
  const admin = (await holderOf(store, bearerToken(c), 'admin')) ?? (await signedInAdmin(c, store))
  if (admin) return admin
  throw new ApiError(401, 'unauthorized', 'This needs a current admin token; get one with "sablegw session".')
}

export async function authenticateScraper(c: Context, store: Store): Promise<void> {
  const token = bearerToken(c)
  const holder = (await holderOf(store, token, 'metrics')) ?? (await holderOf(store, token, 'admin'))
  if (!holder) throw new ApiError(401, 'unauthorized', 'This needs a token; get one with "sablegw session --metrics".')
  checkRole(holder, AUDITORS)
}
