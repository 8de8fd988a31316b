import type { Refusal } from '../../policy/refusal.ts'
import type { JsonNode } from '../../wire/json.ts'
import { isModern, SESSION_HEADER, VERSION_HEADER } from '../../wire/mcp.ts'
import { type MirroredArgument, mirroredArguments } from '../../wire/mirrored-headers.ts'
import {
  type Failed,
  type Listener,
  notSent,
  type Outcome,
  type OutgoingRequest,
  type PendingRequest,
  type Route,
} from '../route.ts'
import type { Upstream } from '../upstream.ts'
import { endSession, handshake } from './handshake.ts'
import { type ClientIdentity, listTools, ownRequest, toolName } from './listing.ts'
import { translateRequest, translateResponse } from './translate.ts'

const HEADER_MISMATCH = '-32020'

/** A question that may have to wait for a handshake before it can be put. */
class Errand implements PendingRequest {
  readonly outcome: Promise<Outcome>
  current: PendingRequest | undefined
  abortedFor: Refusal | undefined
  #giveUp: (outcome: Outcome) => void = () => {}

  constructor(run: (errand: Errand) => Promise<Outcome>) {
    this.outcome = new Promise((resolve, reject) => {
      this.#giveUp = resolve
      run(this).then(resolve, reject)
    })
  }

  pause(): void {
    this.current?.pause()
  }

  resume(): void {
    this.current?.resume()
  }

  renew(): void {
    this.current?.renew()
  }

  abort(reason: Refusal): void {
    this.abortedFor = reason
    if (this.current) this.current.abort(reason)
    else this.#giveUp(notSent(reason))
  }
}

/** The gateway as a client of one server, on behalf of one key. */
export class OwnSession implements Route {
  readonly upstream: Upstream
  readonly #keyId: string
  #identity: Promise<ClientIdentity | Failed> | undefined
  /** By tool, for a server of 2026-07-28. */
  #mirrored = new Map<string, MirroredArgument[]>()
  #lastId = 0

  constructor(upstream: Upstream, keyId: string) {
    this.upstream = upstream
    this.#keyId = keyId
  }

  ask(outgoing: OutgoingRequest, listener?: Listener): PendingRequest {
    return new Errand((errand) => this.#run(outgoing, listener, errand, true))
  }

  tools(): Promise<JsonNode[] | Failed> {
    return listTools(
      this.upstream.server,
      { keyId: this.#keyId, headers: {} },
      (outgoing) => this.ask(outgoing).outcome,
    )
  }

  async close(): Promise<void> {
    const identity = await this.#identity
    this.#identity = undefined
    if (identity && !('failure' in identity)) await endSession(this.upstream, identity)
  }

  async #run(
    outgoing: OutgoingRequest,
    listener: Listener | undefined,
    errand: Errand,
    mayRepeat: boolean,
  ): Promise<Outcome> {
    this.#identity ??= handshake(this.upstream, this.#keyId)
    const opening = this.#identity
    const identity = await opening
    const forget = (): void => {
      if (this.#identity === opening) this.#identity = undefined
    }
    if ('failure' in identity) {
      forget()
      return notSent(identity.failure)
    }
    const isCall = outgoing.message?.get('method')?.string() === 'tools/call'
    if (identity.meta && isCall && this.#mirrored.size === 0) await this.#learnMirroredArguments()
    if (errand.abortedFor) return notSent(errand.abortedFor)

    errand.current = this.upstream.ask(translateRequest(outgoing, identity, ++this.#lastId, this.#mirrored), listener)
    const outcome = await errand.current.outcome
    const { status, response } = outcome
    const isOutdated = response?.member === 'error' && response.body.get('code')?.text() === HEADER_MISMATCH
    if (isOutdated) this.#mirrored.clear()
    if (status === 400 || status === 404) {
      errand.current = undefined
      const isForgotten = await this.#isForgotten(identity)
      // One without sessions may have changed era.
      if (isForgotten || !identity.headers[SESSION_HEADER]) forget()
      // A server that does not know the session, or missed a header, has run nothing.
      if ((isForgotten || (isOutdated && identity.meta)) && mayRepeat)
        return this.#run(outgoing, listener, errand, false)
    }
    if (response) outcome.response = translateResponse(response, isModern(outgoing.headers[VERSION_HEADER]))
    return outcome
  }

  async #isForgotten(identity: ClientIdentity): Promise<boolean> {
    if (!identity.headers[SESSION_HEADER]) return false
    const { status } = await this.upstream.ask(ownRequest(identity, 'ping')).outcome
    return status === 400 || status === 404
  }

  async #learnMirroredArguments(): Promise<void> {
    const tools = await this.tools()
    if (!Array.isArray(tools)) return
    this.#mirrored = new Map(
      tools.map((tool) => [toolName(tool) as string, mirroredArguments(tool.get('inputSchema'))]),
    )
  }
}
