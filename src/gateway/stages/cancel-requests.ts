import { isId } from '../../wire/rpc.ts'
import { CANCELLED } from '../cancellation.ts'
import { type InFlight, namedBy } from '../in-flight.ts'
import { ownReply, type Stage } from '../stage.ts'

/** Acts on `notifications/cancelled`, and passes it on if the server has the request. */
export const cancelRequests =
  (inFlight: InFlight): Stage =>
  (call, next) => {
    const id = call.request.params.requestId
    const cancelled = isId(id) ? namedBy(id, inFlight.beside(call)) : []
    // Without a session, an id that is not of this key's requests could be of another's.
    const isPassed =
      cancelled.length > 0 ? cancelled.some(({ isForwarded }) => isForwarded) : call.session !== undefined
    const answer = isPassed ? next(call) : ownReply(call)
    for (const { cancellation } of cancelled) cancellation.cancel(CANCELLED, true)
    return answer
  }
