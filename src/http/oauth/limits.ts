/** Anyone may register a client or start a sign-in, so all that these can cost has a bound. */
import { errors } from 'oidc-provider'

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
