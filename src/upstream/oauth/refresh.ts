import { setTimeout as sleep } from 'node:timers/promises'
import { OAuthError, refreshAuthorization } from '@modelcontextprotocol/client'
import type { Store } from '../../store/store.ts'
import { type Account, vaultOwner } from '../credentials/accounts.ts'
import { FETCH_TIMEOUT_MS, guardedFetch, type ProtectedServer } from './guarded-fetch.ts'
import { type Login, readLogin, type Tokens, tokensFrom, updateLogin } from './login-state.ts'

const LOCK_MS = 4 * FETCH_TIMEOUT_MS
const RETRY_MS = 100
/** These end a login. Any other failure may pass. */
const FINAL_ERRORS = [
  ...['invalid_grant', 'invalid_client', 'unauthorized_client', 'invalid_token', 'access_denied'],
  // GitHub's, and Entra ID's.
  ...['bad_refresh_token', 'incorrect_client_credentials', 'interaction_required', 'consent_required'],
]

/**
 * Replaces the access token `stale`, unless another process has. A refresh token that is spent twice may be revoked, so
 * only the holder of a lock in the store spends it. Throws if the attempt is worth repeating.
 */
export function refreshLogin(store: Store, site: ProtectedServer, stale: string): Promise<void> {
  const account = { serverId: site.server.id, personId: site.personId }
  return store.locks.hold(vaultOwner(account, 'oauth'), LOCK_MS, async () => {
    const deadline = Date.now() + LOCK_MS
    const login = await readLogin(store, account, site.target)
    if (login?.tokens.access !== stale || login.tokens.refresh === undefined) return
    await keep(store, account, login, await spend(site, login), deadline)
  })
}

async function spend(site: ProtectedServer, { metadata, client, resource, tokens }: Login): Promise<Tokens> {
  try {
    const request = { metadata, clientInformation: client, resource, refreshToken: tokens.refresh as string }
    return tokensFrom(await refreshAuthorization(metadata.issuer, { ...request, fetchFn: guardedFetch(site) }))
  } catch (error) {
    if (error instanceof OAuthError && FINAL_ERRORS.includes(error.code)) return { access: tokens.access }
    throw error
  }
}

/** The old refresh token may be void by now, so a busy store is tried again. A newer login is left as it is. */
async function keep(store: Store, account: Account, spent: Login, tokens: Tokens, deadline: number): Promise<void> {
  const replace = (login: Login): Login | undefined =>
    login.tokens.access === spent.tokens.access ? { ...login, tokens } : undefined
  for (;;) {
    try {
      return void (await updateLogin(store, account, replace))
    } catch (error) {
      if (Date.now() > deadline) throw error
      await sleep(RETRY_MS)
    }
  }
}
