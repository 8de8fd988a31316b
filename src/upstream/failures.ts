/** Why a server gave no usable answer. Agents read these, so none holds an address, a credential or a server's words. */
import { Refusal } from '../policy/refusal.ts'
import type { Server } from '../store/registry/entities.ts'
import { AddressRefused } from './address/guard.ts'
import { ProxyFailed } from './address/proxy.ts'

type Named = Pick<Server, 'name' | 'run_id' | 'per_person'>

const ASK_TO_TEST = 'Try again, or ask the operator to run: sablegw servers test'
/** A server that an Agentfile declares is known to no `servers` command. */
const askToTest = ({ name, run_id }: Named): string =>
  run_id ? 'Try again, or ask the operator to check its "url" in the Agentfile.' : `${ASK_TO_TEST} ${name}`

export const askToLogIn = ({ name, per_person }: Named): string =>
  per_person
    ? `Connect the account again in the portal, or ask the operator to run: sablegw servers login ${name} --for PERSON`
    : `Ask the operator to run: sablegw servers login ${name}`

/** The message without the advice that is meant for agents. */
export const forOperator = ({ message }: Refusal): string => message.split(` ${ASK_TO_TEST}`)[0] as string

/** A message names flags only in brackets, so that it can do without them where there is no command line. */
export const withoutFlags = (message: string): string => message.replace(/ \(--[^)]*\)/g, '')

const CAUSES: [codes: RegExp, cause: string][] = [
  [/^ECONNREFUSED$/, 'the connection was refused'],
  [/^(ENOTFOUND|EAI_)/, 'its host name does not resolve'],
  [/TIMEDOUT|TIMEOUT/, 'the connection timed out'],
  [/UNREACH$/, 'there is no route to it'],
  [/^(ECONNRESET|EPIPE|UND_ERR_SOCKET|UND_ERR_RES_CONTENT_LENGTH_MISMATCH)$/, 'it closed the connection'],
  [/CERT|SIGNATURE/, 'its TLS certificate is not trusted (--ca adds an authority)'],
  [/SSL|TLS|EPROTO/, 'the TLS handshake failed'],
]

export function causeOf(error: NodeJS.ErrnoException): string {
  if (error instanceof AddressRefused || error instanceof ProxyFailed) return error.message
  const code = typeof error.code === 'string' ? error.code : error.name
  return CAUSES.find(([codes]) => codes.test(code.toUpperCase()))?.[1] ?? `the connection failed (${code})`
}

export function unreachable(server: Named, error: NodeJS.ErrnoException): Refusal {
  const cause = causeOf(error)
  return new Refusal(
    'upstream_unreachable',
    `The server "${server.name}" cannot be reached: ${cause}. ${askToTest(server)}`,
  )
}

export const unusable = (server: Named, cause: string): Refusal =>
  new Refusal('upstream_unusable', `The server "${server.name}" gave no usable answer: ${cause}. ${askToTest(server)}`)

/** The header holds seconds or a date (RFC 9110, section 10.2.3). */
function retryAfterSeconds(header = ''): number | undefined {
  const seconds = /^\d{1,9}(\.\d+)?$/.test(header) ? Number(header) : (Date.parse(header) - Date.now()) / 1000
  return Number.isNaN(seconds) ? undefined : Math.max(Math.ceil(seconds), 0)
}

export function httpFailure(server: Named, status: number, headers: Record<string, string> = {}): Refusal {
  if (status === 401 || status === 403) {
    const remedy = server.run_id
      ? 'Ask the operator to check its "auth_header_env" in the Agentfile.'
      : server.per_person
        ? askToLogIn(server)
        : `Ask the operator to renew it with "sablegw servers edit ${server.name}" or run: sablegw servers login ${server.name}`
    return new Refusal(
      'upstream_auth',
      `The server "${server.name}" refused ${server.per_person ? 'this account' : "the gateway's credential"} (HTTP ${status}). ${remedy}`,
    )
  }
  const wait = retryAfterSeconds(headers['retry-after'])
  if (wait !== undefined && (status === 429 || status === 503)) {
    const busy = `The server "${server.name}" is not taking calls just now (HTTP ${status})`
    return new Refusal('upstream_unusable', `${busy}. Try again in ${wait} s.`, wait)
  }
  const isRedirect = status >= 300 && status < 400
  return unusable(
    server,
    isRedirect ? `it sent a redirect (HTTP ${status}), and redirects are refused` : `HTTP ${status}`,
  )
}

export function timedOut(server: Named, milliseconds: number): Refusal {
  const cause = `The server "${server.name}" did not answer within ${milliseconds / 1000} s, and the call may have run`
  return new Refusal(
    'upstream_timeout',
    `${cause}. Check before you repeat it, or ask the operator to raise the timeout.`,
  )
}
