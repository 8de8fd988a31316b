import { setTimeout as sleep } from 'node:timers/promises'
import { OAuthError, refreshAuthorization } from '@modelcontextprotocol/client'
import type { Store } from '../../store/store.ts'
import { FETCH_TIMEOUT_MS, guardedFetch, type Site } from './guarded-fetch.ts'
import { type Login, readLogin, type Tokens, tokensFrom, updateLogin } from './login-state.ts'

const LEASE_MS = 4 * FETCH_TIMEOUT_MS
const POLL_MS = 25
/** These end a login. Any other failure may pass. */
const FINAL_ERRORS = ['invalid_grant', 'invalid_client', 'unauthorized_client', 'invalid_token', 'access_denied']

/**
 * Replaces the access token `stale`, unless another process has. A refresh token that is spent twice may be revoked, so
 * only the holder of a lease in the store spends it. Throws if the attempt is worth repeating.
 */
export async function refreshLogin(store: Store, site: Site, stale: string): Promise<void> {
  const { id } = site.server
  const isDue = (login: Login | undefined): login is Login =>
    login?.tokens.access === stale && login.tokens.refresh !== undefined
  const read = (): Promise<Login | undefined> => readLogin(store, id, site.target)

  for (let login = await read(); isDue(login); login = await read()) {
    const held = login.lease
    if (held && held.until > Date.now() && (await store.presence.isAlive(held.processId))) {
      await sleep(POLL_MS)
      continue
    }
    const lease = { processId: await store.presence.enter(), until: Date.now() + LEASE_MS }
    const isFree = (now: Login): boolean => isDue(now) && now.lease?.until === held?.until
    const leased = await updateLogin(store, id, (now) => (isFree(now) ? { ...now, lease } : undefined))
    if (leased?.lease !== lease) continue

    let { tokens } = leased
    try {
      tokens = await spend(site, leased)
    } finally {
      await keep(store, id, leased, tokens, lease.until)
    }
    return
  }
}

async function spend(site: Site, { metadata, client, resource, tokens }: Login): Promise<Tokens> {
  try {
    const request = { metadata, clientInformation: client, resource, refreshToken: tokens.refresh as string }
    return tokensFrom(await refreshAuthorization(metadata.issuer, { ...request, fetchFn: guardedFetch(site) }))
  } catch (error) {
    if (error instanceof OAuthError && FINAL_ERRORS.includes(error.code)) return { access: tokens.access }
    throw error
  }
}

/** The old refresh token may be void by now, so a busy store is tried again. A newer login is left as it is. */
async function keep(store: Store, serverId: string, spent: Login, tokens: Tokens, deadline: number): Promise<void> {
  const replace = ({ lease: _, ...login }: Login): Login | undefined =>
    login.tokens.access === spent.tokens.access ? { ...login, tokens } : undefined
  for (;;) {
    try {
      return void (await updateLogin(store, serverId, replace))
    } catch (error) {
      if (Date.now() > deadline) throw error
      await sleep(POLL_MS)
    }
  }
}
