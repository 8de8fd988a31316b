import { DAY_MS, MINUTE_MS } from '../../policy/periods.ts'
import { isoTime } from '../../store/ledger/record-rows.ts'
import type { Store } from '../../store/store.ts'
import { change } from '../change.ts'
import type { Admin } from '../operation.ts'

export const LINK_MINUTES = 10
export const SIGN_IN_MS: number = 7 * DAY_MS

/** The token is in the fragment, which a browser sends to no server and a proxy cannot log. */
export function makeSignInLink(admin: Admin): Promise<{ url: string; expires_at: string }> {
  return change(admin, async ({ store, record }) => {
    const expiresAt = Date.now() + LINK_MINUTES * MINUTE_MS
    const url = `${await store.settings.get('public_url')}/#sign-in=${await store.adminTokens.issue('sign-in', expiresAt)}`
    await record({ action: 'portal.link' })
    return { url, expires_at: isoTime(expiresAt) }
  })
}

/** Spends a link's token on a portal token. Undefined if the link is unknown, used or expired. */
export async function signIn(admin: Admin, linkToken: string): Promise<string | undefined> {
  const isUnspent = async ({ adminTokens }: Store): Promise<boolean> =>
    (await adminTokens.scopeOf(linkToken)) === 'sign-in'
  // Also asked before the write lock is taken, so that strangers cannot queue for it.
  if (!(await isUnspent(admin.store))) return undefined
  return change(admin, async ({ store, record }) => {
    if (!(await isUnspent(store))) return undefined
    await store.adminTokens.revoke(linkToken)
    await record({ action: 'portal.sign_in' })
    return store.adminTokens.issue('portal', Date.now() + SIGN_IN_MS)
  })
}

export function signOut(admin: Admin, portalToken: string): Promise<void> {
  return change(admin, async ({ store, record }) => {
    await store.adminTokens.revoke(portalToken)
    await record({ action: 'portal.sign_out' })
  })
}
