import { MINUTE_MS } from '../../policy/periods.ts'
import { Refusal } from '../../policy/refusal.ts'
import type { Caller } from '../answer/caller.ts'
import type { Agent } from '../keys/agent.ts'
import type { McpRequest } from '../request/read-request.ts'
import { PAUSED } from '../stages/check-pause.ts'
import type { Session } from './session.ts'
import { Stream } from './stream.ts'
import type { Subscriptions } from './subscriptions.ts'
import { grantsOf, type ViewParts, versionsOf, viewOf } from './view.ts'

/** Keeps a session's streams and links in step with the rules and the listings. */
export class Listening {
  readonly #parts: ViewParts
  readonly #subscriptions: Subscriptions
  readonly #onFault: (error: unknown) => void

  constructor(parts: ViewParts, subscriptions: Subscriptions, onFault: (error: unknown) => void) {
    this.#parts = parts
    this.#subscriptions = subscriptions
    this.#onFault = onFault
  }

  /** Serves a GET or a `subscriptions/listen`. */
  async open(agent: Agent, session: Session, { method, params }: McpRequest, caller: Caller): Promise<void> {
    const versions = await this.#versions(agent, session)
    const filter = method ? await this.#subscriptions.grant(agent, session, params.notifications) : undefined
    session.streams.add(new Stream(agent, caller, versions, filter))
    for (const link of session.links.values()) link.sendWaiting()
  }

  async review(session: Session, revision: number, now: number): Promise<void> {
    const { access } = this.#parts
    await this.#reviewLinks(await access.agent(session.keyId), session, revision)
    // Once a minute the listings are looked at anyway, which refreshes those that have grown old.
    const state = [revision, this.#parts.catalogue.fetched, session.listingChanges, Math.floor(now / MINUTE_MS)].join()
    for (const stream of session.streams) {
      const agent = await access.refresh(stream.agent)
      if (agent instanceof Refusal || stream.caller.isGone) {
        this.#end(agent, session, stream)
        continue
      }
      stream.caller.keepAlive(now)
      session.usedAt = now
      if (stream.checkedFor === state) continue
      stream.announceChanges(await this.#versions(agent, session))
      stream.checkedFor = state
      if (session.needsResubscribing) this.#subscriptions.renew(agent, session).catch(this.#onFault)
    }
  }

  async #reviewLinks(agent: Agent | Refusal, session: Session, revision: number): Promise<void> {
    for (const link of session.links.values()) {
      if (link.grant.revision === revision && !(agent instanceof Refusal)) continue
      const grant = agent instanceof Refusal ? agent : await this.#parts.access.grant(agent, link.grant.server.id)
      if (grant instanceof Refusal || grant.upstream !== link.session.upstream) void session.unlink(link)
      else {
        link.grant = grant
        if (grant.isPaused) link.abortSuspended(PAUSED)
      }
    }
  }

  #end(agent: Agent | Refusal, session: Session, stream: Stream): void {
    session.streams.delete(stream)
    if (agent instanceof Refusal) stream.end(agent)
    else if (stream.filter) this.#subscriptions.release(agent, session, stream.filter).catch(this.#onFault)
  }

  async #versions(agent: Agent, session: Session): Promise<Stream['versions']> {
    return versionsOf(await viewOf(this.#parts, session, await grantsOf(this.#parts.access, agent), false))
  }
}
