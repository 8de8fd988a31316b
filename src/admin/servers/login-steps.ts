/** An OAuth login to a server, before and after the person's browser. The command line and the API share it. */
import { forgetListings } from '../../gateway/listings/record.ts'
import { Problem } from '../../problem.ts'
import type { Server } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { type Account, withOwnValues } from '../../upstream/credentials/accounts.ts'
import { withoutFlags } from '../../upstream/failures.ts'
import {
  beginAuthorization,
  explainLoginFailure,
  finishAuthorization,
  type OAuthClient,
  type PendingAuthorization,
} from '../../upstream/oauth/authorize.ts'
import { lastChallenge } from '../../upstream/oauth/challenges.ts'
import { clientDocument, FIXED_REDIRECT_URL } from '../../upstream/oauth/client-metadata.ts'
import { type Discovery, discover, type Overrides } from '../../upstream/oauth/discovery.ts'
import type { ProtectedServer } from '../../upstream/oauth/guarded-fetch.ts'
import { joinScopes, readLogin, saveLogin } from '../../upstream/oauth/login-state.ts'
import { change, given } from '../change.ts'
import type { Admin } from '../operation.ts'
import { ownerScope } from '../roles.ts'
import type { AccountHolder } from './account-holder.ts'
import type { TriedServerView } from './findings.ts'
import { adoptFirstTools } from './first-tools.ts'
import { registeredServer } from './registered.ts'
import { scrubSecrets } from './scrub.ts'
import { storedTarget } from './target.ts'
import { tryAccount, tryServer } from './test.ts'

export interface LoginOptions extends Overrides {
  client?: OAuthClient
  scope?: string
}

/** What an admin said at a login, which holds for everyone's later logins to that server. */
interface Remembered extends Overrides {
  /** A client's secret is for the authorization server that gave it. */
  registered?: { client: OAuthClient; tokenEndpoint: string; redirectUrl?: string }
  scope?: string
}

export interface PendingLogin {
  account: Account
  authorization: PendingAuthorization
  /** Set if this login changes it. */
  remembered?: Remembered
}

export interface Redirect {
  state: string
  /** Gives the redirect URL. `known` is the one that a client known beforehand has on the command line. */
  urlFor(known: string | undefined): Promise<string> | string
}

const rememberedOwner = (serverId: string): string => `${serverId}:oauth-settings`

async function protectedServer(store: Store, server: Server, personId?: string): Promise<ProtectedServer> {
  const own = await storedTarget(store, server)
  const target = own && personId ? withOwnValues(own) : own
  if (target?.transport === 'http') return { server, target, personId }
  throw new Problem('conflict', `"${server.name}" has no URL, so it has no login.`)
}

async function rememberedFor(store: Store, { server, target }: ProtectedServer): Promise<Remembered> {
  const remembered = await store.vault.get<Remembered>(rememberedOwner(server.id))
  if (remembered) return remembered
  // The first release kept a client that was registered by hand in the login.
  const { client, metadata, redirectUrl } = (await readLogin(store, { serverId: server.id }, target)) ?? {}
  return client && metadata && redirectUrl
    ? { registered: { client, tokenEndpoint: metadata.token_endpoint, redirectUrl } }
    : {}
}

/** Registration is tried first, since the authorization server may be unable to reach the gateway. */
async function documentClient(store: Store, { metadata }: Discovery): Promise<OAuthClient | undefined> {
  if (metadata.registration_endpoint || !metadata.client_id_metadata_document_supported) return undefined
  const publicUrl = await store.settings.get('public_url')
  if (publicUrl.startsWith('https:')) return { client_id: clientDocument(publicUrl).client_id }
  const remedy = 'give the gateway an https address, or publish such a document and give its URL (--client-id)'
  throw new Error(`its authorization server wants a client ID metadata document; ${remedy}`)
}

function explained<T>(admin: Admin, { name }: Server, step: Promise<T>): Promise<T> {
  return step.catch((error: Error) => {
    if (error instanceof Problem) throw error
    const message = `Cannot log in to "${name}": ${explainLoginFailure(error)}.`
    throw new Problem('upstream_failed', admin.isLocal ? message : withoutFlags(message))
  })
}

/** Gives the address to send the person to. */
export async function prepareLogin(
  admin: Admin,
  { server, person }: AccountHolder,
  { client: ownClient, ...options }: LoginOptions,
  redirect: Redirect,
): Promise<{ url: URL; pending: PendingLogin }> {
  const { store } = admin
  const account = { serverId: server.id, personId: person?.id }
  const site = await protectedServer(store, server, person?.id)
  const { registered: earlier, ...settings } = { ...(await rememberedFor(store, site)), ...given(options) }
  const found = await explained(admin, server, discover(site, settings, await lastChallenge(store, server.id)))
  const { issuer, token_endpoint: tokenEndpoint } = found.metadata

  const known = earlier?.tokenEndpoint === tokenEndpoint ? earlier : undefined
  const registered = ownClient ? { ...known, client: ownClient, tokenEndpoint } : known
  const client = registered?.client ?? (await explained(admin, server, documentClient(store, found)))
  const redirectUrl = await redirect.urlFor(client && (registered?.redirectUrl ?? FIXED_REDIRECT_URL))
  const last = await readLogin(store, account, site.target)
  const lastScope = last?.metadata.issuer === issuer ? last.scope : undefined
  const scope = options.scope ?? joinScopes(found.scope, settings.scope, lastScope)
  const request = { client, redirectUrl, scope, state: redirect.state }
  const { url, pending } = await explained(admin, server, beginAuthorization(site, found, request))

  const kept = registered && { ...registered, ...(admin.isLocal && { redirectUrl }) }
  const remembered =
    registered || Object.keys(given(options)).length > 0 ? { ...settings, registered: kept } : undefined
  return { url, pending: { account, authorization: pending, ...(ownerScope(admin) === undefined && { remembered }) } }
}

/** `server` is null after a person's own login. */
export interface LoginResult {
  server_id: string
  server_name: string
  server: TriedServerView | null
  /** Whether the server then listed its tools. */
  works: boolean
  warnings: string[]
}

/** Takes the redirect's query, stores the login and tries it. The last login stands until this one has succeeded. */
export async function completeLogin(
  admin: Admin,
  pending: PendingLogin,
  answer: URLSearchParams,
): Promise<LoginResult> {
  const { account, authorization, remembered } = pending
  const { serverId: server_id, personId: person_id } = account
  const site = await protectedServer(admin.store, await registeredServer(admin.store, server_id), person_id)
  const login = await explained(admin, site.server, finishAuthorization(site, authorization, answer))
  const { server, person } = await change(admin, async ({ store, record }) => {
    const { server, target } = await protectedServer(store, await registeredServer(store, server_id))
    if (new URL(target.url).origin !== login.origin) {
      throw new Problem('conflict', `The URL of "${server.name}" was changed meanwhile; log in again.`)
    }
    const person = person_id ? await store.people.resolveLive(person_id) : undefined
    await saveLogin(store, account, login)
    if (remembered) await store.vault.set(rememberedOwner(server_id), remembered)
    await forgetListings(store, server, person_id ?? '')
    await record({ action: 'server.login', subject: server_id, server_id, person_id })
    return { server, person }
  })
  const names = { server_id, server_name: server.name }
  const lingering = await scrubSecrets(admin.store)
  if (person) {
    const failures = await tryAccount(admin, server, person)
    return { ...names, server: null, works: failures.length === 0, warnings: [...lingering, ...failures] }
  }
  const tried = await adoptFirstTools(admin, await tryServer(admin, server))
  return { ...names, server: tried, works: tried.test !== null, warnings: [...lingering, ...tried.warnings] }
}
