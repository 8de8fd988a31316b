/** The portal's only way to the gateway. Paths are relative, so that it works under a reverse proxy's prefix. */

export class ApiFailure extends Error {
  /** 0 when the gateway did not answer. */
  readonly status: number

  constructor(status: number, message: string) {
    super(message)
    this.status = status
  }
}

/** What an operation of src/admin answers. */
export type Answer<Operation extends (...args: never[]) => unknown> = Awaited<ReturnType<Operation>>

/** Tells of `change`, after which any data may be stale, and of `session`, a sign-in or its end. */
export const apiEvents = new EventTarget()

const CSRF_ITEM = `sablegw-csrf:${location.pathname}`
const NO_ANSWER = 'The gateway does not answer. Is “sablegw serve” running?'
const STALE = 'Someone changed this after it was shown to you, so nothing was saved. Start again from how it is now.'

let clockAheadMs = 0

/** The gateway's time, to the second. It is the clock that expiries go by, and this device's may be wrong. */
export const gatewayNow = (): number => Date.now() + clockAheadMs

export const isSignedIn = (): boolean => localStorage.getItem(CSRF_ITEM) !== null

function keepCsrfToken(token: string | null): void {
  if (token === null) localStorage.removeItem(CSRF_ITEM)
  else localStorage.setItem(CSRF_ITEM, token)
  apiEvents.dispatchEvent(new Event('session'))
}

interface RequestOptions {
  signal?: AbortSignal
  /** The version that the person saw. If it is no longer the current one, nothing is changed. */
  version?: string
}

export async function request(
  method: string,
  path: string,
  body?: object,
  options: RequestOptions = {},
): Promise<Response> {
  const { signal, version } = options
  const csrfToken = localStorage.getItem(CSRF_ITEM)
  const headers = {
    'x-sable-csrf': csrfToken ?? '',
    ...(body && { 'content-type': 'application/json' }),
    ...(version && { 'if-match': `"${version}"` }),
  }
  const response = await fetch(`v1/${path}`, { method, headers, signal, body: JSON.stringify(body) }).catch(() => {
    throw new ApiFailure(0, NO_ANSWER)
  })
  clockAheadMs = Date.parse(response.headers.get('date') ?? '') - Date.now() || 0
  if (response.status === 412) throw new ApiFailure(412, STALE)
  if (response.ok) return response
  // A spent link says nothing of the sign-in that this browser has, and another tab may have made a newer one.
  if (response.status === 401 && path !== 'sign-in' && csrfToken === localStorage.getItem(CSRF_ITEM))
    keepCsrfToken(null)
  const answer = await response.json().catch(() => undefined)
  throw new ApiFailure(response.status, answer?.error?.message ?? NO_ANSWER)
}

export async function send<Result>(...asked: Parameters<typeof request>): Promise<Result> {
  try {
    return await (await request(...asked)).json()
  } finally {
    apiEvents.dispatchEvent(new Event('change'))
  }
}

export async function signIn(token: string): Promise<void> {
  keepCsrfToken((await (await request('POST', 'sign-in', { token })).json()).csrf_token)
}

export async function signOut(): Promise<void> {
  await request('POST', 'sign-out')
  keepCsrfToken(null)
}

export type QueryFields = Record<string, string | number | boolean | null | undefined>

/** Leaves out the fields that are empty. */
export function withQuery(path: string, fields: QueryFields): string {
  const given = Object.entries(fields).flatMap(([name, value]) => ((value ?? '') === '' ? [] : [[name, String(value)]]))
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path
}
