import { Refusal } from '../policy/refusal.ts'
import { idKey, isId } from '../wire/rpc.ts'
import { answer } from './answer.ts'
import { passCall } from './call.ts'
import { decide } from './decide.ts'
import { withoutRefusedCapabilities } from './listings/capabilities.ts'
import { passList, privateCache } from './listings/lists.ts'
import { methodKind } from './methods.ts'
import { ambiguous } from './read-http.ts'
import { readingAnswer } from './reading-answer.ts'
import { unknownMethod } from './refusal-answer.ts'
import { UNKNOWN_SESSION } from './sessions.ts'
import { CANCELLED, type Visit } from './visit.ts'

/** Answers a request, or says why it may not go to the server. */
export function pass(visit: Visit): Promise<Refusal | undefined> | Refusal {
  const { gateway, grant, request, session } = visit
  const { method, message } = request
  if (session !== undefined && !visit.via && !gateway.sessions.owns(grant, session)) return UNKNOWN_SESSION
  if (method === undefined) return message ? passReply(visit) : passPlain(visit)
  if (visit.isMetered) return passCall(visit)
  if (method === 'notifications/cancelled') return passCancellation(visit)
  const kind = methodKind(method)
  const isRetired = request.isModern && /^resources\/(un)?subscribe$/.test(method)
  if (kind === undefined || isRetired) return unknownMethod(request.isModern)
  return kind === 'list' ? passList(visit) : passPlain(visit)
}

async function passPlain(visit: Visit): Promise<Refusal | undefined> {
  const { gateway, request, session } = visit
  const decision = await decide(visit.grant.permissions, request)
  if (decision.verdict !== 'allow') return new Refusal('policy_denied', decision.reason)
  if (request.outgoing.method === 'DELETE' && session) {
    // The server would drop the session's calls, and they would pass for its failures, which are free.
    for (const other of gateway.visits.beside(visit)) if (other.isMetered) other.interrupt(CANCELLED)
  }
  const outcome = await visit.forward()
  await visit.sessionSaved
  if (request.outgoing.method === 'DELETE' && session && !outcome.failure)
    await gateway.sessions.close(visit.grant, session)
  const { response } = outcome
  // A stream that was opened by GET has no request that an error could answer.
  if (request.outgoing.method === 'GET' && visit.caller.isStreaming) visit.caller.answer(200, [])
  else if (response?.member !== 'result' || methodKind(request.method as string) !== 'opening') answer(visit, outcome)
  else {
    const edits = readingAnswer(visit, () => withoutRefusedCapabilities(response.body, visit.grant.permissions))
    answer(visit, outcome, [...edits, ...privateCache(outcome)])
  }
  return undefined
}

/** The caller's reply to a request of the server's. Without a session, only its id shows that it is this key's to give. */
function passReply(visit: Visit): Promise<Refusal | undefined> | Refusal {
  const id = visit.request.message?.id
  const beside = visit.gateway.visits.beside(visit)
  const wasAsked = isId(id) && beside.some(({ openQuestions }) => openQuestions?.delete(idKey(id)))
  if (wasAsked) for (const other of beside) other.renew()
  return wasAsked || visit.session !== undefined
    ? passPlain(visit)
    : ambiguous('it replies to nothing that this key was asked')
}

async function passCancellation(visit: Visit): Promise<Refusal | undefined> {
  const { gateway, request, session } = visit
  const id = request.params.requestId
  const cancelled = isId(id) ? gateway.visits.named(gateway.visits.beside(visit), id) : []
  // Without a session, an id that is not of this key's requests could be of another's.
  const isPassed = cancelled.length > 0 ? cancelled.some(({ isForwarded }) => isForwarded) : session !== undefined
  const passing = isPassed ? passPlain(visit) : void visit.caller.answer(202, [])
  for (const other of cancelled) other.interrupt(CANCELLED, true)
  return passing
}
