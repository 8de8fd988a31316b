import { Refusal } from '../policy/refusal.ts'
import type { JsonNode } from '../wire/json.ts'
import { isSameId } from '../wire/rpc.ts'
import { type Access, PAUSED } from './access.ts'
import type { Visit } from './visit.ts'

/**
 * The requests in flight in this process. A Set would do, but its outgrown tables keep their entries alive until the
 * next full collection, which made every request's objects survive the young generation.
 */
export class Visits {
  readonly #all: Visit[] = []

  get size(): number {
    return this.#all.length
  }

  /** A copy, which stays as it is while requests end. */
  list(): Visit[] {
    return this.#all.slice()
  }

  add(visit: Visit): void {
    visit.place = this.#all.push(visit) - 1
  }

  delete(visit: Visit): void {
    const last = this.#all.pop() as Visit
    if (last === visit) return
    last.place = visit.place
    this.#all[visit.place] = last
  }

  /** Those of the same key, server and session. */
  beside(visit: Visit): Visit[] {
    const { agent, server } = visit.grant
    return this.#all.filter(
      ({ grant, session }) =>
        session === visit.session && grant.agent.key.id === agent.key.id && grant.server.id === server.id,
    )
  }

  /** The requests that a cancellation names. Callers with no session may share an id, and then none is picked. */
  named(candidates: Visit[], id: JsonNode): Visit[] {
    const matches = candidates.filter(({ request: { outgoing } }) => outgoing.id && isSameId(outgoing.id, id))
    return matches.length === 1 || matches[0]?.session !== undefined ? matches : []
  }

  /** Ends what may no longer go on, and keeps the rest alive. */
  review(access: Access, revision: number, now: number): void {
    for (const visit of this.list()) {
      const { grant, request, caller } = visit
      const isCurrent = grant.revision === revision && !grant.agent.refusal(now)
      const fresh = isCurrent ? grant : access.grant(grant.agent, grant.server.id)
      if (!(fresh instanceof Refusal)) visit.grant = fresh
      else if (fresh.code === 'key_revoked' || !visit.isForwarded || request.outgoing.listening) visit.interrupt(fresh)
      // A request that was queued behind another on its connection is not told when that closes.
      if (caller.isGone) visit.onHangUp()
      if (visit.isMetered && access.isPaused()) visit.interrupt(PAUSED)
      // The answer to `initialize` must be able to set the session's header.
      if (caller.isStreaming || (request.outgoing.id && request.method !== 'initialize')) caller.keepAlive(now)
    }
  }
}
