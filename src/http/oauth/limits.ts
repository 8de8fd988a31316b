/** Anyone may register a client or start a sign-in, so all that these can cost has a bound. */
import { errors } from 'oidc-provider'
import { addToWindow, emptyWindow, windowSum } from '../../policy/minute-window.ts'

export const LIMITS = {
  registrationsPerMinute: 60,
  authorizationsPerMinute: 300,
  documentFetchesPerMinute: 60,
  /** Clients that nobody has allowed yet. The oldest makes way for the next. */
  unusedClients: 1000,
  clientBytes: 8192,
  refreshesPerHour: 60,
}

export function tooMany(what: string): Error {
  const error = new errors.TemporarilyUnavailable(`Too many ${what}. Try again later.`)
  return Object.assign(error, { status: 429, statusCode: 429, allow_redirect: false })
}

/** Makes a function that counts one use, and throws once a minute has had more than its share. */
export function perMinute(limit: number, what: string): () => void {
  const window = emptyWindow()
  return () => {
    const now = performance.now()
    if (windowSum(window, now) >= limit) throw tooMany(what)
    addToWindow(window, 1, now)
  }
}
