import { Refusal } from '../../policy/refusal.ts'
import { CANCELLED } from '../cancellation.ts'
import type { InFlight } from '../in-flight.ts'
import { type SessionOwners, UNKNOWN_SESSION } from '../sessions.ts'
import type { Stage } from '../stage.ts'

/** A session with a server belongs to the key that opened it. */
export const checkSession =
  (sessions: SessionOwners): Stage =>
  (call, next) => {
    const { session, via, grant } = call
    if (session === undefined || via || sessions.remembers(grant, session)) return next(call)
    return sessions.owns(grant, session).then((isOwn) => (isOwn ? next(call) : UNKNOWN_SESSION))
  }

/** A DELETE cancels the session's calls, which the server would drop without a word, and then forgets the session. */
export const endSession =
  (sessions: SessionOwners, inFlight: InFlight): Stage =>
  async (call, next) => {
    const { session, grant, outgoing } = call
    if (outgoing.method !== 'DELETE' || !session) return next(call)
    for (const other of inFlight.beside(call)) if (other.isRecorded) other.cancellation.cancel(CANCELLED)
    const answer = await next(call)
    if (!(answer instanceof Refusal || answer.outcome.failure)) await sessions.close(grant, session)
    return answer
  }
