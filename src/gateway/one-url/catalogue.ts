import { setTimeout as sleep } from 'node:timers/promises'
import type { Store } from '../../store/store.ts'
import { toolName } from '../../upstream/client/listing.ts'
import { OwnSession } from '../../upstream/client/own-session.ts'
import { unusable } from '../../upstream/failures.ts'
import { notSent } from '../../upstream/route.ts'
import { type JsonNode, readJson } from '../../wire/json.ts'
import type { Grant } from '../access.ts'
import type { Agent } from '../keys/agent.ts'
import { noteDefinitions } from '../listings/pins.ts'

/** How long a listing waits for a server that has not been slow before. */
const PATIENCE_MS = 1500
const RECENT_MS = 1000

/** One key's session with one server, and the tools that it last listed there. */
export class Catalogue {
  readonly agent: Agent
  readonly session: OwnSession
  usedAt: number = Date.now()
  readonly #store: Store
  readonly #onLateNews: () => void
  #tools: JsonNode[] = []
  #listing: Promise<void> | undefined
  #isSlow = false
  #isFirst = true

  constructor(store: Store, grant: Grant, onLateNews: () => void) {
    this.agent = grant.agent
    this.#store = store
    this.#onLateNews = onLateNews
    this.session = new OwnSession(grant.upstream, grant.agent.key.id)
  }

  /** The definitions that the key may use. A slow server is not waited for: its answer serves the next listing. */
  async tools({ permissions }: Grant): Promise<JsonNode[]> {
    this.#listing ??= this.#list().finally(() => {
      this.#listing = undefined
    })
    if (!this.#isSlow) await Promise.race([this.#listing, sleep(PATIENCE_MS + 10, undefined, { ref: false })])
    return this.#tools.filter((tool) => permissions.listsTool(toolName(tool) as string))
  }

  async #list(): Promise<void> {
    let wasLate = false
    let turning: Promise<void> | undefined
    const timer = setTimeout(() => {
      wasLate = true
      if (!this.#isSlow) turning = this.#turnSlow()
    }, PATIENCE_MS)
    const tools = await this.#acceptedTools().catch(() => [])
    clearTimeout(timer)
    await turning
    const isNews = this.#isSlow && tools.map(toolName).join() !== this.#tools.map(toolName).join()
    this.#tools = tools
    this.#isSlow = wasLate
    this.#isFirst = false
    if (isNews) this.#onLateNews()
  }

  async #acceptedTools(): Promise<JsonNode[]> {
    const { upstream } = this.session
    const tools = await this.session.tools()
    if (!Array.isArray(tools)) {
      upstream.noteOutcome(notSent(tools.failure))
      return []
    }
    const accepted = await noteDefinitions(this.#store, upstream.server, tools)
    return upstream.server.pin ? tools.filter((tool) => accepted.has(toolName(tool) as string)) : tools
  }

  async #turnSlow(): Promise<void> {
    const { upstream } = this.session
    const standIn = this.#isFirst ? await this.#toolsOnRecord() : undefined
    this.#isSlow = true
    this.#tools = standIn ?? []
    const cause = `it did not list its tools within ${PATIENCE_MS / 1000} s`
    if (!standIn) upstream.noteOutcome(notSent(unusable(upstream.server, cause)))
  }

  /** They stand in for a command that is starting, or a far server that is working through the handshake. */
  async #toolsOnRecord(): Promise<JsonNode[] | undefined> {
    const { server, answeredAt } = this.session.upstream
    const { servers, toolPins } = this.#store
    try {
      const isOnItsWay = Date.now() - answeredAt < RECENT_MS || (await servers.target(server.id))?.transport === 'stdio'
      if (!isOnItsWay || (await servers.health(server.id))?.problem) return undefined
      const usable = (await toolPins.of(server.id)).filter((pin) => !server.pin || pin.seen_fp === pin.accepted_fp)
      return usable.map(({ seen }) => readJson(Buffer.from(seen)))
    } catch {
      // This runs on a timer, where a failing store would end the process.
      return undefined
    }
  }
}
