import type { Refusal } from '../policy/refusal.ts'
import type { JsonNode } from '../wire/json.ts'
import { isModern, SESSION_HEADER, VERSION_HEADER } from '../wire/mcp.ts'
import { type MirroredArgument, mirroredArguments } from '../wire/mirrored-headers.ts'
import { shakeHands, takeLeave } from './handshake.ts'
import { type Asker, listTools, ownQuestion, toolName } from './listing.ts'
import {
  type Exchanging,
  type Failed,
  type Listener,
  notSent,
  type Outcome,
  type Question,
  type Route,
} from './route.ts'
import { translateQuestion, translateResponse } from './translate.ts'
import type { Upstream } from './upstream.ts'

const HEADER_MISMATCH = '-32020'

/** A question that may have to wait for a handshake before it can be put. */
class Errand implements Exchanging {
  readonly outcome: Promise<Outcome>
  current: Exchanging | undefined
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
  #asker: Promise<Asker | Failed> | undefined
  /** By tool, for a server of 2026-07-28. */
  #mirrored = new Map<string, MirroredArgument[]>()
  #lastId = 0

  constructor(upstream: Upstream, keyId: string) {
    this.upstream = upstream
    this.#keyId = keyId
  }

  ask(question: Question, listener?: Listener): Exchanging {
    return new Errand((errand) => this.#run(question, listener, errand, true))
  }

  tools(): Promise<JsonNode[] | Failed> {
    return listTools(
      this.upstream.server,
      { keyId: this.#keyId, headers: {} },
      (question) => this.ask(question).outcome,
    )
  }

  async close(): Promise<void> {
    const asker = await this.#asker
    this.#asker = undefined
    if (asker && !('failure' in asker)) await takeLeave(this.upstream, asker)
  }

  async #run(question: Question, listener: Listener | undefined, errand: Errand, mayRepeat: boolean): Promise<Outcome> {
    this.#asker ??= shakeHands(this.upstream, this.#keyId)
    const handshake = this.#asker
    const asker = await handshake
    const forget = (): void => {
      if (this.#asker === handshake) this.#asker = undefined
    }
    if ('failure' in asker) {
      forget()
      return notSent(asker.failure)
    }
    const isCall = question.message?.get('method')?.string() === 'tools/call'
    if (asker.meta && isCall && this.#mirrored.size === 0) await this.#learnMirroredArguments()
    if (errand.abortedFor) return notSent(errand.abortedFor)

    errand.current = this.upstream.ask(translateQuestion(question, asker, ++this.#lastId, this.#mirrored), listener)
    const outcome = await errand.current.outcome
    const { status, response } = outcome
    const isOutdated = response?.member === 'error' && response.body.get('code')?.text() === HEADER_MISMATCH
    if (isOutdated) this.#mirrored.clear()
    if (status === 400 || status === 404) {
      errand.current = undefined
      const isForgotten = await this.#isForgotten(asker)
      // One without sessions may have changed era.
      if (isForgotten || !asker.headers[SESSION_HEADER]) forget()
      // A server that does not know the session, or missed a header, has run nothing.
      if ((isForgotten || (isOutdated && asker.meta)) && mayRepeat) return this.#run(question, listener, errand, false)
    }
    if (response) outcome.response = translateResponse(response, isModern(question.headers[VERSION_HEADER]))
    return outcome
  }

  async #isForgotten(asker: Asker): Promise<boolean> {
    if (!asker.headers[SESSION_HEADER]) return false
    const { status } = await this.upstream.ask(ownQuestion(asker, 'ping')).outcome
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
