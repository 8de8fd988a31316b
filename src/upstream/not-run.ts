/** A call runs at most once, so it is sent again only after an answer which shows that it did not run. */
import { type JsonNode, readJson } from '../wire/json.ts'
import { isId, isUnreadable } from '../wire/rpc.ts'
import type { Outcome } from './route.ts'
import type { UpstreamRequest } from './transport.ts'

/** How this gateway says it of a server behind it, so that `connect` can tell. */
export const SESSION_LOST = 'this session is unknown to it (HTTP 404)'

/** The official SDKs' own refusals, in whole. A tool may well speak of some other session. */
const SDK_REFUSAL =
  /^-32(000|001|600) (Bad Request: |Not Found: )?(No valid session ID provided|Server not initialized|Session not found|Session has been terminated|Invalid or expired session ID)$/
const UNKNOWN_SESSION =
  /\b(no valid|invalid|unknown|missing|expired) (mcp[ -])?session|\bsession( id)? (not found|is unknown)|server not initialized/i

/** The body, if it bears the request's id. That comes from past the point where the request was read, and perhaps run. */
function answerTo({ message }: UpstreamRequest, body: Buffer | undefined): JsonNode | undefined {
  try {
    const answer = body && readJson(body)
    const [asked, answered] = [message, answer]
      .map((node) => node?.get('id'))
      .map((id) => isId(id) && (id.string() ?? id.text()))
    return asked !== false && asked === answered ? answer : undefined
  } catch (error) {
    if (!isUnreadable(error)) throw error
    return undefined
  }
}

export const bearsIdOf = (request: UpstreamRequest, body: Buffer | undefined): boolean =>
  answerTo(request, body) !== undefined

function refusesSession(error: JsonNode | undefined): boolean {
  const [message = '', code] = [error?.get('message')?.string(), error?.get('data')?.get('code')?.string()]
  const isGateways = code === 'unknown_session' || (code === 'upstream_unusable' && message.includes(SESSION_LOST))
  return isGateways || SDK_REFUSAL.test(`${error?.get('code')?.text()} ${message}`)
}

/** Whether a request was turned away for its session. The specification says 404, and many servers say 400. */
export function wasRefusedForSession(request: UpstreamRequest, { status, errorBody }: Outcome): boolean {
  if (status !== 400 && status !== 404) return false
  const answer = answerTo(request, errorBody)
  if (answer) return refusesSession(answer.get('error'))
  return status === 404 || errorBody === undefined || UNKNOWN_SESSION.test(errorBody.toString('utf8', 0, 1024))
}
