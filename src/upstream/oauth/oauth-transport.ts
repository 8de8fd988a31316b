import { Refusal } from '../../policy/refusal.ts'
import type { Store } from '../../store/store.ts'
import type { Account } from '../credentials/accounts.ts'
import { askToLogIn } from '../failures.ts'
import type { Sending, Transport, UpstreamRequest, UpstreamSink } from '../transport.ts'
import { AuthorizedSending, type TokenSource } from './authorized-sending.ts'
import type { ProtectedServer } from './guarded-fetch.ts'
import { joinScopes, type Login, readLogin, updateLogin } from './login-state.ts'

/** After a refresh that did not help, calls fail for this long without another, to spare the authorization server. */
const RETRY_AFTER_MS = 2000
const MAX_SCOPE_LENGTH = 2000

/** Adds the login of a server, if it has one, to what its HTTP transport sends. */
export class OAuthTransport implements Transport, TokenSource {
  readonly #store: Store
  readonly #site: ProtectedServer
  readonly #account: Account
  readonly #inner: Transport
  #login: Login | undefined
  #credentials: string[]
  readonly #renewals = new Map<string, Promise<string | Refusal>>()
  #setback: { token: string; until: number; refusal: Refusal } | undefined

  constructor(store: Store, site: ProtectedServer, inner: Transport) {
    this.#store = store
    this.#site = site
    this.#account = { serverId: site.server.id, personId: site.personId }
    this.#inner = inner
    this.#credentials = inner.credentials()
  }

  send(request: UpstreamRequest, sink: UpstreamSink): Sending {
    const tokens = this.#login?.tokens
    if (!tokens) return this.#inner.send(request, sink)
    const { access, refresh, refreshAt = Infinity, expiresAt = Infinity } = tokens
    const sending = new AuthorizedSending(this.#inner, this, request, sink)
    const now = Date.now()
    if (refresh && now >= expiresAt) return sending.sendAfterRenewing(access)
    if (refresh && now >= refreshAt) void this.renew(access)
    return sending.sendWith(access)
  }

  credentials(): string[] {
    return this.#credentials
  }

  async reload(): Promise<void> {
    const login = await readLogin(this.#store, this.#account, this.#site.target)
    const last = this.#login?.tokens
    this.#login = login
    if (!login || login.tokens.access === last?.access) return
    // Calls that carry the last token may still be running.
    const secrets = [login.tokens.access, login.tokens.refresh, login.client.client_secret, last?.access]
    this.#credentials = [...this.#inner.credentials(), ...secrets.filter((secret) => secret !== undefined)]
  }

  /** A refresh is never cut short, since its answer holds the only copy of the next refresh token. */
  async close(force: boolean): Promise<void> {
    if (!force) await Promise.all(this.#renewals.values())
    await this.#inner.close(force)
    await Promise.all(this.#renewals.values())
  }

  async renew(stale: string): Promise<string | Refusal> {
    if (this.#setback?.token === stale && Date.now() < this.#setback.until) return this.#setback.refusal
    const renewal = this.#renewals.get(stale) ?? this.#refresh(stale).finally(() => this.#renewals.delete(stale))
    this.#renewals.set(stale, renewal)
    return renewal
  }

  refused(token: string): Refusal {
    return this.#noteSetback(token, this.#needsLogin('no longer accepts the login'))
  }

  forbidden(challenge: string): Refusal | undefined {
    if (!/\berror="?insufficient_scope/.test(challenge)) return undefined
    const wanted = /\bscope="([^"]*)"/.exec(challenge)?.[1]
    const widen = (login: Login): Login | undefined => {
      const scope = joinScopes(login.scope, wanted)
      return scope && scope !== login.scope && scope.length <= MAX_SCOPE_LENGTH ? { ...login, scope } : undefined
    }
    // If this is lost, the next such answer stores it.
    if (this.#login && widen(this.#login)) updateLogin(this.#store, this.#account, widen).catch(() => {})
    return this.#needsLogin('wants more permission than the login gave')
  }

  async #refresh(stale: string): Promise<string | Refusal> {
    try {
      const { refreshLogin } = await import('./refresh.ts')
      await refreshLogin(this.#store, this.#site, stale)
      await this.reload()
      const tokens = this.#login?.tokens
      // An authorization server may extend a token rather than replace it.
      if (tokens && (tokens.access !== stale || tokens.refresh)) return tokens.access
      return this.#needsLogin('needs a new login, as the last one has expired')
    } catch {
      const { name } = this.#site.server
      const cause = `The login to the server "${name}" could not be renewed just now`
      const remedy = `Try again, and if this lasts: ${askToLogIn(this.#site.server)}`
      return this.#noteSetback(stale, new Refusal('upstream_unreachable', `${cause}. ${remedy}`))
    }
  }

  #noteSetback(token: string, refusal: Refusal): Refusal {
    this.#setback = { token, refusal, until: Date.now() + RETRY_AFTER_MS }
    return refusal
  }

  #needsLogin(cause: string): Refusal {
    const { name } = this.#site.server
    return new Refusal('upstream_auth', `The server "${name}" ${cause}. ${askToLogIn(this.#site.server)}`)
  }
}
