import type {
  AuthorizationServerMetadata,
  OAuthClientInformationMixed,
  OAuthTokens,
} from '@modelcontextprotocol/client'
import type { HttpTarget } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { type Account, vaultOwner } from '../credentials/accounts.ts'

const REFRESH_AHEAD_MS = 60_000

export interface Tokens {
  access: string
  /** Absent if none was granted, or once the authorization server has refused it. */
  refresh?: string
  /** Both are absent if the token came with no lifetime. */
  refreshAt?: number
  expiresAt?: number
}

/** All that a login leaves behind. It is kept sealed. */
export interface Login {
  /** The tokens go to this origin and to no other, whatever the server's URL is changed to. */
  origin: string
  resource: string | undefined
  metadata: AuthorizationServerMetadata
  client: OAuthClientInformationMixed
  /** Only the first release set it, for a client that the operator had registered. */
  redirectUrl?: string
  /** What the next login asks for: the scopes of this one, and any that the server has missed since. */
  scope?: string
  tokens: Tokens
}

const ownerOf = (account: Account): string => vaultOwner(account, 'oauth')

export async function readLogin(store: Store, account: Account, target: HttpTarget): Promise<Login | undefined> {
  const login = await store.vault.get<Login>(ownerOf(account))
  return login?.origin === new URL(target.url).origin ? login : undefined
}

/** Belongs in a transaction. */
export const saveLogin = async (store: Store, account: Account, login: Login): Promise<void> =>
  store.vault.set(ownerOf(account), login)

/** Changes the stored login, if there still is one and `change` returns another. Gives the login as it then stands. */
export function updateLogin(
  store: Store,
  account: Account,
  change: (login: Login) => Login | undefined,
): Promise<Login | undefined> {
  return store.change(async ({ store }) => {
    const login = await store.vault.get<Login>(ownerOf(account))
    const changed = login && change(login)
    if (changed) await saveLogin(store, account, changed)
    return changed ?? login
  })
}

export function tokensFrom({ access_token: access, refresh_token: refresh, expires_in }: OAuthTokens): Tokens {
  if (!/^[!-~]+$/.test(access)) throw new Error('The access token cannot be sent in a header.')
  if (!expires_in) return { access, refresh }
  const life = expires_in * 1000
  const expiresAt = Date.now() + life
  return { access, refresh, expiresAt, refreshAt: expiresAt - Math.min(REFRESH_AHEAD_MS, life / 2) }
}

export const joinScopes = (...scopes: (string | undefined)[]): string | undefined =>
  [...new Set(scopes.flatMap((scope) => scope?.match(/\S+/g) ?? []))].join(' ') || undefined
