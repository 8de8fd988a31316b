import { setTimeout as sleep } from 'node:timers/promises'
import { Refusal } from '../../policy/refusal.ts'
import { isUnreadable } from '../../wire/rpc.ts'
import type { Caller } from '../answer/caller.ts'
import { unknownMethod } from '../answer/refusal-form.ts'
import type { Agent } from '../keys/agent.ts'
import { ambiguous } from '../request/read-http.ts'
import type { McpRequest } from '../request/read-request.ts'
import { Catalogue } from './catalogue.ts'
import { Listening } from './listening.ts'
import { handlerFor, type Parts, passToServer } from './methods.ts'
import { initializingClient, versionFault } from './opening.ts'
import { Sessions } from './sessions.ts'
import { Subscriptions } from './subscriptions.ts'

/** How long a gateway that is stopping waits for servers to hear that their sessions have ended. */
const CLOSE_WITHIN_MS = 500
const SWEEP_MS = 5000

/** What the one URL uses of the gateway. */
interface Gateway extends Pick<Parts, 'store' | 'access' | 'inFlight' | 'handle'> {
  refuse(agent: Agent, caller: Caller, refusal: Refusal, request: McpRequest): Promise<void>
  reportFault(error: unknown): void
}

/** `/v1/mcp`, where the gateway is itself the server and offers all that a key's servers do. */
export class OneUrl {
  readonly #gateway: Gateway
  readonly #parts: Parts
  #sweptAt = 0

  constructor(gateway: Gateway) {
    const { store, access, inFlight } = gateway
    const onFault = (error: unknown): void => gateway.reportFault(error)
    const catalogue = new Catalogue(store, onFault)
    const subscriptions = new Subscriptions(async (agent, session, request, caller) => {
      await session.serve(() => passToServer({ parts: this.#parts, agent, session, request, caller, isSearch: false }))
    })
    this.#gateway = gateway
    this.#parts = {
      store,
      access,
      inFlight,
      catalogue,
      sessions: new Sessions({ store, catalogue, onFault }),
      listening: new Listening({ store, access, catalogue }, subscriptions, onFault),
      handle: (...asked) => gateway.handle(...asked),
    }
  }

  async handle(agent: Agent, request: McpRequest, caller: Caller, isSearch = false): Promise<void> {
    let refusal: Refusal | undefined
    try {
      refusal = await this.#serve(agent, request, caller, isSearch)
    } catch (error) {
      if (!isUnreadable(error)) throw error
      refusal = ambiguous(error.message)
    }
    if (refusal) await this.#gateway.refuse(agent, caller, refusal, request)
  }

  async review(revision: number, now: number): Promise<void> {
    const { access, sessions, listening, catalogue } = this.#parts
    for (const session of sessions.all()) {
      if (session.streams.size + session.links.size > 0) await listening.review(session, revision, now)
    }
    if (Math.abs(now - this.#sweptAt) < SWEEP_MS) return
    this.#sweptAt = now
    catalogue.sweep()
    // Keys may be made by the thousand and live for minutes, so their sessions go with them.
    await sessions.sweep(async ({ keyId }) => (await access.agent(keyId)) instanceof Refusal)
  }

  async close(): Promise<void> {
    const { sessions, catalogue } = this.#parts
    const closing = Promise.all([catalogue.close(), ...sessions.all().map((session) => session.close())])
    await Promise.race([closing, sleep(CLOSE_WITHIN_MS, undefined, { ref: false })])
  }

  async #serve(agent: Agent, request: McpRequest, caller: Caller, isSearch: boolean): Promise<Refusal | undefined> {
    const parts = this.#parts
    const [fault, handler] = [versionFault(request), handlerFor(request)]
    if (fault || !handler) return fault ?? unknownMethod(request.isModern)
    const session = await (request.method === 'initialize'
      ? parts.sessions.open(agent, initializingClient(request))
      : parts.sessions.of(agent, request))
    if (session instanceof Refusal) return session
    return await session.serve(() => handler({ parts, agent, session, request, caller, isSearch }))
  }
}
