import { idKey, isId } from '../../wire/rpc.ts'
import type { InFlight } from '../in-flight.ts'
import { ambiguous } from '../request/read-http.ts'
import type { Stage } from '../stage.ts'

/** The caller's reply to a request of the server's. Without a session, only its id shows that it is this key's to give. */
export const checkReply =
  (inFlight: InFlight): Stage =>
  (call, next) => {
    const id = call.request.message?.id
    const beside = inFlight.beside(call)
    const wasAsked = isId(id) && beside.some(({ serverRequests }) => serverRequests?.delete(idKey(id)))
    if (wasAsked) for (const { cancellation } of beside) cancellation.pending?.renew()
    return wasAsked || call.session !== undefined
      ? next(call)
      : ambiguous('it replies to nothing that this key was asked')
  }
