import { DAY_MS, MINUTE_MS } from '../../policy/periods.ts'
import { isoTime } from '../../store/ledger/record-rows.ts'
import { change } from '../change.ts'
import type { Admin } from '../operation.ts'

export const LINK_MINUTES = 10
export const SIGN_IN_MS: number = 7 * DAY_MS

/** The token is in the fragment, which a browser sends to no server and a proxy cannot log. */
export function makeSignInLink(admin: Admin): Promise<{ url: string; expires_at: string }> {
  const { adminTokens, settings } = admin.store
  return change(admin, async ({ record }) => {
    const expiresAt = Date.now() + LINK_MINUTES * MINUTE_MS
    const url = `${settings.get('public_url')}/#sign-in=${adminTokens.issue('sign-in', expiresAt)}`
    await record({ action: 'portal.link' })
    return { url, expires_at: isoTime(expiresAt) }
  })
}

/** Spends a link's token on a portal token. Undefined if the link is unknown, used or expired. */
export async function signIn(admin: Admin, linkToken: string): Promise<string | undefined> {
  const { adminTokens } = admin.store
  const isUnspent = (): boolean => adminTokens.scopeOf(linkToken) === 'sign-in'
  // Also asked before the write lock is taken, so that strangers cannot queue for it.
  if (!isUnspent()) return undefined
  return change(admin, async ({ record }) => {
    if (!isUnspent()) return undefined
    adminTokens.revoke(linkToken)
    await record({ action: 'portal.sign_in' })
    return adminTokens.issue('portal', Date.now() + SIGN_IN_MS)
  })
}

export function signOut(admin: Admin, portalToken: string): Promise<void> {
  return change(admin, async ({ record }) => {
    admin.store.adminTokens.revoke(portalToken)
    await record({ action: 'portal.sign_out' })
  })
}
