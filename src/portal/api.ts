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

export const isSignedIn = (): boolean => localStorage.getItem(CSRF_ITEM) !== null

function keepCsrfToken(token: string | null): void {
  if (token === null) localStorage.removeItem(CSRF_ITEM)
  else localStorage.setItem(CSRF_ITEM, token)
  apiEvents.dispatchEvent(new Event('session'))
}

export async function request(method: string, path: string, body?: object, signal?: AbortSignal): Promise<Response> {
  const csrfToken = localStorage.getItem(CSRF_ITEM)
  const headers = { 'x-sable-csrf': csrfToken ?? '', ...(body && { 'content-type': 'application/json' }) }
  const response = await fetch(`v1/${path}`, { method, headers, signal, body: JSON.stringify(body) }).catch(() => {
    throw new ApiFailure(0, NO_ANSWER)
  })
  if (response.ok) return response
  // A spent link says nothing of the sign-in that this browser has, and another tab may have made a newer one.
  if (response.status === 401 && path !== 'sign-in' && csrfToken === localStorage.getItem(CSRF_ITEM))
    keepCsrfToken(null)
  const answer = await response.json().catch(() => undefined)
  throw new ApiFailure(response.status, answer?.error?.message ?? NO_ANSWER)
}

export async function send<Result>(method: 'POST' | 'PATCH' | 'DELETE', path: string, body?: object): Promise<Result> {
  try {
    return await (await request(method, path, body)).json()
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

/** Leaves out the fields that are empty. */
export function withQuery(path: string, fields: Record<string, string | number | null | undefined>): string {
  const given = Object.entries(fields).flatMap(([name, value]) => ((value ?? '') === '' ? [] : [[name, String(value)]]))
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path
}
