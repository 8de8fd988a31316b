/** A call runs at most once, so it is sent again only after an answer which shows that it did not run. */

import { readJson } from '../wire/json.ts'
import { isId, isUnreadable } from '../wire/rpc.ts'
import type { Outcome } from './route.ts'
import type { UpstreamRequest } from './transport.ts'

/** How the SDKs, and this gateway, turn away a session that they do not know. */
const UNKNOWN_SESSION =
  /\b(no valid|invalid|unknown|missing|expired|invalid or (missing|expired)) (mcp[ -])?session|\bsession( id)?( \S+)? (is )?(not found|unknown|invalid|has been terminated)|server not initialized/i

/** A body that bears the request's id comes from past the point where the request was read, and perhaps run. */
export function bearsIdOf({ message }: UpstreamRequest, body: Buffer | undefined): boolean {
  try {
    const [asked, answered] = [message?.get('id'), body && readJson(body).get('id')]
    return isId(asked) && isId(answered) && (asked.string() ?? asked.text()) === (answered.string() ?? answered.text())
  } catch (error) {
    if (!isUnreadable(error)) throw error
    return false
  }
}

/** Whether a request was turned away for its session. The specification says 404, and many servers say 400. */
export function wasRefusedForSession(request: UpstreamRequest, { status, errorBody }: Outcome): boolean {
  if (status !== 400 && status !== 404) return false
  if (errorBody === undefined || (status === 404 && !bearsIdOf(request, errorBody))) return true
  return UNKNOWN_SESSION.test(errorBody.toString('utf8', 0, 1024))
}
