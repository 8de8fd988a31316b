import { forgetListings } from '../../gateway/listings/record.ts'
import { Problem } from '../../problem.ts'
import type { Network } from '../../upstream/address/network.ts'
import { type AuthorizationRequest, authorize, explainLoginFailure } from '../../upstream/oauth/authorize.ts'
import { discover } from '../../upstream/oauth/discovery.ts'
import type { Site } from '../../upstream/oauth/guarded-fetch.ts'
import { joinScopes, type Login, readLogin, saveLogin } from '../../upstream/oauth/login-state.ts'
import { change } from '../change.ts'
import type { Admin } from '../operation.ts'
import { adoptFirstTools } from './first-tools.ts'
import { registeredServer } from './registered.ts'
import { scrubSecrets } from './scrub.ts'
import { isSameOrigin, storedTarget } from './target.ts'
import { type TriedServerView, tryServer } from './test.ts'

/** A client that was registered by hand needs an address that is known beforehand. */
const FIXED_REDIRECT_URL = 'http://127.0.0.1:8788/callback'

/** How the person's browser is sent off and heard from again. */
export interface Browser {
  /** Starts listening at the given URL, or at one of its own choice, and returns it. */
  listen(redirectUrl: string | undefined): Promise<string>
  visit: AuthorizationRequest['visit']
}

export interface LoginInput {
  id: string
  client?: AuthorizationRequest['client']
  redirectUrl?: string
  scope?: string
}

async function obtain(site: Site, last: Login | undefined, input: LoginInput, browser: Browser): Promise<Login> {
  const found = await discover(site)
  // A client's secret is for the issuer that gave it.
  const earlier = last?.metadata.issuer === found.metadata.issuer ? last : undefined
  const client = input.client ?? (earlier?.redirectUrl ? earlier.client : undefined)
  const redirectUrl = await browser.listen(
    input.redirectUrl ?? (client && (earlier?.redirectUrl ?? FIXED_REDIRECT_URL)),
  )
  const scope = input.scope ?? joinScopes(found.scope, earlier?.scope)
  return authorize(site, found, { client, redirectUrl, scope, visit: (url, state) => browser.visit(url, state) })
}

/** Logs in to a server with OAuth, and tries it. The last login stands until this one has succeeded. */
export async function loginToServer(
  admin: Admin,
  input: LoginInput,
  browser: Browser,
  network?: Network,
): Promise<TriedServerView> {
  const { store } = admin
  const server = await registeredServer(store, input.id)
  const target = await storedTarget(store, server)
  if (target?.transport !== 'http') throw new Problem('conflict', `"${server.name}" has no URL, so it has no login.`)

  const last = await readLogin(store, server.id, target)
  const login = await obtain({ server, target, network }, last, input, browser).catch((error: Error) => {
    if (error instanceof Problem) throw error
    throw new Problem('upstream_failed', `Cannot log in to "${server.name}": ${explainLoginFailure(error)}.`)
  })
  await change(admin, async ({ store, record }) => {
    if (!isSameOrigin(await storedTarget(store, await registeredServer(store, server.id)), target)) {
      throw new Problem('conflict', `The URL of "${server.name}" was changed meanwhile; log in again.`)
    }
    await saveLogin(store, server.id, login)
    await forgetListings(store, server)
    await record({ action: 'server.login', subject: server.id, server_id: server.id })
  })
  const warnings = await scrubSecrets(store)
  const tried = await adoptFirstTools(admin, await tryServer(admin, await registeredServer(store, server.id)))
  return { ...tried, warnings: [...warnings, ...tried.warnings] }
}
