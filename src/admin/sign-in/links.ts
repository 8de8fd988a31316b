import { DAY_MS, MINUTE_MS } from '../../policy/periods.ts'
import type { Person } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { change } from '../change.ts'
import type { Admin } from '../operation.ts'
import { checkRole } from '../roles.ts'
import { holderOf } from './holder.ts'

export const LINK_MINUTES = 10
export const SIGN_IN_MS: number = 7 * DAY_MS

export interface SignInLink {
  url: string
  expires_at: string
}

/** The token is in the fragment, which a browser sends to no server and a proxy cannot log. */
export function issueLink(admin: Admin, person: Person | undefined, action: string): Promise<SignInLink> {
  return change(admin, async ({ store, record }) => {
    const expiresAt = Date.now() + LINK_MINUTES * MINUTE_MS
    const token = await store.adminTokens.issue('sign-in', expiresAt, person?.id)
    await record({ action, subject: person?.id })
    return {
      url: `${await store.settings.get('public_url')}/#sign-in=${token}`,
      expires_at: new Date(expiresAt).toISOString(),
    }
  })
}

/** A link for the person with this id or name, or else for the anonymous administrator. */
export async function makeSignInLink(admin: Admin, as?: string): Promise<SignInLink> {
  checkRole(admin)
  return issueLink(admin, as === undefined ? undefined : await admin.store.people.resolveLive(as), 'portal.link')
}

/** Spends a link's token on a portal token. Undefined if the link is unknown, used or expired. */
export async function signIn(store: Store, linkToken: string): Promise<string | undefined> {
  // Also asked before the write lock is taken, so that strangers cannot queue for it.
  const holder = await holderOf(store, linkToken, 'sign-in')
  if (!holder) return undefined
  return change(holder, async (changing) => {
    const { adminTokens } = changing.store
    if (!(await adminTokens.find(linkToken))) return undefined
    await adminTokens.revoke(linkToken)
    await changing.record({ action: 'portal.sign_in' })
    return adminTokens.issue('portal', Date.now() + SIGN_IN_MS, holder.person?.id)
  })
}

export function signOut(admin: Admin, portalToken: string): Promise<void> {
  return change(admin, async ({ store, record }) => {
    await store.adminTokens.revoke(portalToken)
    await record({ action: 'portal.sign_out' })
  })
}
