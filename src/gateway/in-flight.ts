import { Refusal } from '../policy/refusal.ts'
import type { JsonNode } from '../wire/json.ts'
import { isSameId } from '../wire/rpc.ts'
import type { Access } from './access.ts'
import type { Call } from './call.ts'
import { CANCELLED } from './cancellation.ts'
import { PAUSED } from './stages/check-pause.ts'

interface Entry {
  call: Call
  index: number
}

/**
 * The requests in flight in this process. A Set would do, but its outgrown tables keep their entries alive until the
 * next full collection, which made every request's objects survive the young generation.
 */
export class InFlight {
  readonly #entries: Entry[] = []

  get size(): number {
    return this.#entries.length
  }

  /** A copy, which stays as it is while requests end. */
  list(): Call[] {
    return this.#entries.map(({ call }) => call)
  }

  add(call: Call): Entry {
    const entry = { call, index: this.#entries.length }
    this.#entries.push(entry)
    return entry
  }

  delete(entry: Entry): void {
    const last = this.#entries.pop() as Entry
    if (last === entry) return
    last.index = entry.index
    this.#entries[entry.index] = last
  }

  /** Those of the same key, server and session. */
  beside({ grant: { agent, server }, session }: Call): Call[] {
    return this.list().filter(
      (other) =>
        other.session === session && other.grant.agent.key.id === agent.key.id && other.grant.server.id === server.id,
    )
  }

  /** Ends what may no longer go on. */
  async review(access: Access, revision: number, now: number): Promise<void> {
    for (const call of this.list()) {
      const { grant, request, cancellation } = call
      const isCurrent = grant.revision === revision && !grant.agent.refusal(now)
      const fresh = isCurrent ? grant : await access.grant(grant.agent, grant.server.id)
      // A request that has yet to be held keeps the grant that it was decided under, so that the hold sees the change.
      if (!(fresh instanceof Refusal)) call.grant = call.isForwarded ? fresh : grant
      else if (fresh.code === 'key_revoked' || !call.isForwarded || request.outgoing.listening)
        cancellation.cancel(fresh)
      if (call.isRecorded && (await access.isPaused())) cancellation.cancel(PAUSED)
    }
  }

  keepAlive(now: number): void {
    for (const call of this.list()) {
      const { request, caller } = call
      // A request that was queued behind another on its connection is not told when that closes.
      if (caller.isGone) onHangUp(call)
      // The answer to `initialize` must be able to set the session's header.
      if (caller.isStreaming || (request.outgoing.id && request.method !== 'initialize')) caller.keepAlive(now)
    }
  }
}

/** Before 2026-07-28 a dropped connection does not cancel a call that was sent, which goes on to its receipt. */
export function onHangUp({ request, isRecorded, isForwarded, cancellation }: Call): void {
  if (!isRecorded || !isForwarded || request.isModern) cancellation.cancel(CANCELLED)
}

/** The requests that a cancellation names. Callers with no session may share an id, and then none is picked. */
export function namedBy(id: JsonNode, candidates: Call[]): Call[] {
  const matches = candidates.filter(({ request: { outgoing } }) => outgoing.id && isSameId(outgoing.id, id))
  return matches.length === 1 || matches[0]?.session !== undefined ? matches : []
}
