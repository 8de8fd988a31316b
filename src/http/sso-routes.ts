/** Signing in by the team's provider. It ends as a link does: the portal spends a one-time token from its fragment. */

import type { Context, Hono } from 'hono'
import { deleteCookie, getCookie, setCookie } from 'hono/cookie'
import type { Configuration } from 'openid-client'
import { personWithEmail } from '../admin/people/operations.ts'
import { issueLink } from '../admin/sign-in/links.ts'
import { SSO_CALLBACK_PATH, type SsoFailure, ssoSettings } from '../admin/sign-in/sso.ts'
import { MINUTE_MS } from '../policy/periods.ts'
import { Problem } from '../problem.ts'
import type { Store } from '../store/store.ts'
import { ApiError } from './api-error.ts'
import { perMinute } from './per-minute.ts'
import type { NodeEnv } from './request-input.ts'

const START_PATH = '/v1/sso/start'
const COOKIE = 'sablegw-sso'
const ATTEMPT_SECONDS = 600
/** A stranger can make one up, and each is a request to the provider and a line in the log. */
const CALLBACKS_PER_MINUTE = 300
const TOO_MANY = new ApiError(429, 'rate_limited', 'Too many people are signing in. Reload this page in a minute.')

const openid = (): Promise<typeof import('../admin/sign-in/openid.ts')> => import('../admin/sign-in/openid.ts')

export function addSsoRoutes(app: Hono<NodeEnv>, store: Store, onFault: (error: unknown) => void): void {
  const countCallback = perMinute(CALLBACKS_PER_MINUTE, () => TOO_MANY)
  let discovered: { for: string; provider: Promise<Configuration> } | undefined

  /** Asked of the provider once a minute at most, however many strangers start a sign-in. */
  async function provider(): Promise<Configuration> {
    const settings = await ssoSettings(store)
    if (!settings) throw new Problem('not_found', 'This gateway has no sign-in provider; see "sablegw sso set".')
    const { discover } = await openid()
    const key = JSON.stringify([settings, Math.floor(Date.now() / MINUTE_MS)])
    if (discovered?.for !== key) discovered = { for: key, provider: discover(settings) }
    return discovered.provider
  }

  /** Sends the browser where `step` says, or back to the portal with why not. */
  function redirecting(step: (c: Context, publicUrl: string) => Promise<URL | SsoFailure>) {
    return async (c: Context): Promise<Response> => {
      const publicUrl = await store.settings.get('public_url')
      const next = await step(c, publicUrl).catch((error): SsoFailure => {
        if (!(error instanceof Problem && error.code === 'upstream_failed')) throw error
        onFault(error)
        return 'provider'
      })
      return c.redirect(next instanceof URL ? next : `${publicUrl}/#sign-in-failed=${next}`)
    }
  }

  async function start(c: Context, publicUrl: string): Promise<URL> {
    const { url, state, nonce, verifier } = await (await openid()).beginSignIn(
      await provider(),
      publicUrl + SSO_CALLBACK_PATH,
    )
    const secure = publicUrl.startsWith('https:')
    // Lax, since the browser comes back from the provider's site. With no path, it is for these two routes alone.
    const options = { httpOnly: true, sameSite: 'Lax', secure, maxAge: ATTEMPT_SECONDS, path: undefined } as const
    setCookie(c, COOKIE, [state, nonce, verifier].join('.'), options)
    return url
  }

  async function finish(c: Context, publicUrl: string): Promise<URL | SsoFailure> {
    const [state, nonce, verifier] = getCookie(c, COOKIE)?.split('.') ?? []
    if (!state || !nonce || !verifier || state !== c.req.query('state')) return 'expired'
    countCallback()
    deleteCookie(c, COOKIE, { path: undefined })
    const callback = new URL(publicUrl + SSO_CALLBACK_PATH + new URL(c.req.url).search)
    const email = await (await openid()).verifiedEmail(await provider(), callback, { state, nonce, verifier })
    if (email === undefined) return 'unverified'
    const person = await personWithEmail(store, email)
    if (!person) return 'unlisted'
    return new URL((await issueLink({ store, actor: person.name, isLocal: false }, person, 'portal.sso')).url)
  }

  app.get('/v1/sign-in', async (c) => {
    const sso_url = (await ssoSettings(store)) ? (await store.settings.get('public_url')) + START_PATH : null
    return c.json({ sso_url, has_people: (await store.people.live()).length > 0 })
  })
  app.get(START_PATH, redirecting(start))
  app.get(SSO_CALLBACK_PATH, redirecting(finish))
}
