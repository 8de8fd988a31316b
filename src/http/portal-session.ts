/**
 * A portal token is split in two. One half is an HttpOnly cookie, which no script can read. The page keeps the other
 * and sends it as a header, which no other origin can do. That stops forged requests, and it matters on reads too:
 * a browser hands its cookies to every port of a host, so the cookie alone must open nothing.
 */
import type { Context } from 'hono'
import { getCookie, setCookie } from 'hono/cookie'
import { z } from 'zod'
import { type Admin, parseInput } from '../admin/operation.ts'
import { holderOf } from '../admin/sign-in/holder.ts'
import { SIGN_IN_MS, signIn, signOut } from '../admin/sign-in/links.ts'
import type { Store } from '../store/store.ts'
import { ApiError } from './api-error.ts'
import { readBody } from './request-input.ts'

const PAGE_HALF_LENGTH = 22

export const SIGN_IN = z.strictObject({ token: z.string().describe('From the link that `sablegw portal` prints') })

/** Named for the port, so that two gateways on one host do not sign each other out. */
const cookieName = (c: Context): string => `sablegw${new URL(c.req.url).port}`

function writeCookie(c: Context, value: string, maxAge: number): void {
  // Behind a reverse proxy, only the page's origin tells that the browser is on https.
  const secure = [c.req.url, c.req.header('origin')].some((url) => url?.startsWith('https:'))
  // With no path, the browser takes the API's own, under whatever prefix a proxy has put it.
  setCookie(c, cookieName(c), value, { httpOnly: true, sameSite: 'Strict', secure, maxAge, path: undefined })
}

const portalToken = (c: Context): string => [getCookie(c, cookieName(c)), c.req.header('x-sable-csrf')].join('')

export const signedInAdmin = (c: Context, store: Store): Promise<Admin | undefined> =>
  holderOf(store, portalToken(c), 'portal')

export async function answerSignIn(c: Context, store: Store): Promise<Response> {
  const token = await signIn(store, parseInput(SIGN_IN, (await readBody(c)).value()).token)
  if (!token) throw new ApiError(401, 'unauthorized', 'This sign-in link has been used or has expired.')
  writeCookie(c, token.slice(0, -PAGE_HALF_LENGTH), SIGN_IN_MS / 1000)
  return c.json({ csrf_token: token.slice(-PAGE_HALF_LENGTH) })
}

export async function answerSignOut(c: Context, store: Store): Promise<Response> {
  const admin = await signedInAdmin(c, store)
  if (!admin) throw new ApiError(401, 'unauthorized', 'This browser is not signed in.')
  await signOut(admin, portalToken(c))
  writeCookie(c, '', 0)
  return c.json({ signed_out: true })
}
