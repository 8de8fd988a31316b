import { parseCookie } from 'undici'
import { SESSION_HEADER } from '../../wire/mcp.ts'
import type { UpstreamRequest } from '../transport.ts'

/** For each root key, so that one key's sessions push out no other's. */
const MAX_JARS = 2000
const MAX_JAR_BYTES = 8192

type Jar = Map<string, { value: string; expiresAt: number }>

const jarName = ({ keyId, scope = '' }: UpstreamRequest, session: string | undefined): string =>
  session === undefined ? `${keyId} ${scope}` : `${keyId} in ${session}`

/** On HTTP+SSE, where a request has a path of its own, the stream has started the session already. */
const startsSession = ({ message, path }: UpstreamRequest & { path?: string }): boolean =>
  path === undefined && message?.get('method')?.string() === 'initialize'

/**
 * The cookies that a server has set, as a load balancer does to find a session's node. Each session has its own, and
 * they stay in memory. Only one URL is ever asked, so a cookie's domain and path say nothing more.
 */
export class SessionCookies {
  /** The jar that was used longest ago comes first. */
  readonly #byRoot = new Map<string, Map<string, Jar>>()

  /** The value of a request's `Cookie` header, if it is to have one. */
  for(request: UpstreamRequest): string | undefined {
    if (this.#byRoot.size === 0 || startsSession(request)) return undefined
    const jar = this.#use(request, request.headers[SESSION_HEADER]) ?? []
    const now = Date.now()
    return [...jar].flatMap(([key, { value, expiresAt }]) => (expiresAt > now ? `${key}=${value}` : [])).join('; ')
  }

  /** `session` is the one that the answer names, if it does. */
  keep(request: UpstreamRequest, session: string | undefined, setCookie: string[]): void {
    const jar = this.#use(request, request.headers[SESSION_HEADER] ?? session, new Map()) as Jar
    for (const cookie of setCookie.map(parseCookie)) {
      if (!cookie?.name) continue
      const { maxAge, expires = Infinity } = cookie
      const expiresAt = maxAge === undefined ? Number(expires) : Date.now() + maxAge * 1000
      jar.delete(cookie.name)
      const size = [...jar].reduce((sum, [key, { value }]) => sum + key.length + value.length, 0)
      const fits = size + cookie.name.length + cookie.value.length <= MAX_JAR_BYTES
      if (fits) jar.set(cookie.name, { value: cookie.value, expiresAt: Number.isNaN(expiresAt) ? Infinity : expiresAt })
    }
  }

  /** Gives a session's jar, or else `empty`, and keeps it unless the request ends the session. */
  #use(request: UpstreamRequest, session: string | undefined, empty?: Jar): Jar | undefined {
    const [root, name] = [request.rootId ?? request.keyId, jarName(request, session)]
    const jars = this.#byRoot.get(root) ?? new Map<string, Jar>()
    const jar = jars.get(name) ?? empty
    jars.delete(name)
    if (jar && request.method !== 'DELETE') jars.set(name, jar)
    if (jars.size > MAX_JARS) jars.delete(jars.keys().next().value as string)
    if (jars.size > 0) this.#byRoot.set(root, jars)
    else this.#byRoot.delete(root)
    return jar
  }
}
