/** A call runs at most once, so it is sent again only after an answer which shows that it did not run. */
import { isId, isUnreadable, readMessage } from '../wire/rpc.ts'
import type { Outcome } from './route.ts'

/** How the SDKs, and this gateway, turn away a session that they do not know. */
const UNKNOWN_SESSION =
  /\b(no valid|invalid|unknown|missing|expired|invalid or (missing|expired)) (mcp[ -])?session|\bsession( id)?( \S+)? (is )?(not found|unknown|invalid)|server not initialized/i

/** A body that bears a request's id comes from past the point where the request was read, and perhaps run. */
export function bearsId(body: Buffer | undefined): boolean {
  try {
    return body !== undefined && isId(readMessage(body).id)
  } catch (error) {
    if (!isUnreadable(error)) throw error
    return false
  }
}

/** Whether a request was turned away for its session. The specification says 404, and many servers say 400. */
export function wasRefusedForSession({ status, errorBody }: Outcome): boolean {
  if (status !== 400 && status !== 404) return false
  if (errorBody === undefined || (status === 404 && !bearsId(errorBody))) return true
  return UNKNOWN_SESSION.test(errorBody.toString('utf8', 0, 1024))
}
