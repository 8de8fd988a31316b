import { setTimeout as sleep } from 'node:timers/promises'
import { Refusal } from '../../policy/refusal.ts'
import type { Store } from '../../store/store.ts'
import type { Route } from '../../upstream/route.ts'
import type { JsonNode } from '../../wire/json.ts'
import { SESSION_HEADER } from '../../wire/mcp.ts'
import { isId, resultText } from '../../wire/rpc.ts'
import { replaceValue } from '../../wire/splice.ts'
import type { Access, Grant } from '../access.ts'
import type { Caller } from '../answer/caller.ts'
import { unknownMethod } from '../answer/refusal-form.ts'
import type { Via } from '../call.ts'
import { CANCELLED } from '../cancellation.ts'
import { type InFlight, namedBy } from '../in-flight.ts'
import type { Agent } from '../keys/agent.ts'
import { isNotification } from '../request/methods.ts'
import type { McpRequest } from '../request/read-request.ts'
import { UNKNOWN_SESSION } from '../sessions.ts'
import { Catalogues } from './catalogues.ts'
import { DISCOVERY, initializeResult, isSessionOf, sessionFor, UNCACHED, versionFault } from './opening.ts'
import { OWN_DEFINITIONS, OWN_TOOLS } from './own-tools.ts'
import { Watchers } from './watchers.ts'

const FAREWELL_MS = 500
const SWEEP_MS = 5000
const NO_SUCH_TOOL = new Refusal(
  'policy_denied',
  'This key has no such tool. Use one from tools/list, named server__tool.',
)

/** What the one URL uses of the gateway. */
interface Gateway {
  store: Store
  access: Access
  inFlight: InFlight
  handle(agent: Agent, serverRef: string, request: McpRequest, caller: Caller, via: Via): Promise<void>
  refuse(agent: Agent, caller: Caller, refusal: Refusal, request: McpRequest): Promise<void>
}

/** `/v1/mcp`, where the gateway is itself the server and offers the tools of all of a key's servers. */
export class OneUrl {
  readonly #gateway: Gateway
  readonly #catalogues: Catalogues
  readonly #watchers: Watchers
  readonly #via = (grant: Grant): Route => this.#catalogues.of(grant).session
  #sweptAt = 0

  constructor(gateway: Gateway) {
    const { store, access } = gateway
    this.#gateway = gateway
    this.#catalogues = new Catalogues(store, access, (keyId) => this.#watchers.announce(keyId))
    this.#watchers = new Watchers(access, async (agent) =>
      (await this.#catalogues.grants(agent)).map(({ ruleSet }) => ruleSet.sha256).join(),
    )
  }

  async handle(agent: Agent, request: McpRequest, caller: Caller): Promise<void> {
    const session = request.outgoing.headers[SESSION_HEADER]
    const isStranger = session !== undefined && !isSessionOf(agent, session)
    const refusal = isStranger
      ? UNKNOWN_SESSION
      : (versionFault(request) ?? (await this.#serve(agent, request, caller)))
    if (refusal) await this.#gateway.refuse(agent, caller, refusal, request)
  }

  async review(revision: number, now: number): Promise<void> {
    await this.#watchers.review(revision, now)
    if (Math.abs(now - this.#sweptAt) < SWEEP_MS) return
    this.#sweptAt = now
    await this.#catalogues.sweep(now, new Set(this.#gateway.inFlight.list().map(({ grant }) => grant.agent.key.id)))
  }

  async close(): Promise<void> {
    this.#watchers.close()
    await Promise.race([this.#catalogues.close(), sleep(FAREWELL_MS, undefined, { ref: false })])
  }

  async #serve(agent: Agent, request: McpRequest, caller: Caller): Promise<Refusal | undefined> {
    const { method, outgoing, isModern } = request
    if (method === 'tools/call') return this.#call(agent, request, caller)
    if (outgoing.listening) await this.#watchers.add(agent, request, caller)
    else if (method === 'tools/list') await this.#list(agent, request, caller)
    else if (method === 'server/discover' && isModern) reply(request, caller, DISCOVERY)
    else if (method === 'ping' && !isModern) reply(request, caller, {})
    else if (method === 'initialize' && !isModern) {
      caller.headers[SESSION_HEADER] = sessionFor(agent)
      reply(request, caller, initializeResult(request))
    } else if (method !== undefined && !isNotification(method)) return unknownMethod(isModern)
    else {
      if (method === 'notifications/cancelled') this.#cancel(agent, request)
      // There is nothing of a session to delete.
      caller.answer(outgoing.method === 'DELETE' ? 405 : 202, [])
    }
    return undefined
  }

  async #call(agent: Agent, request: McpRequest, caller: Caller): Promise<Refusal | undefined> {
    const { tool: name, params, outgoing } = request
    const own = OWN_TOOLS.get(name as string)
    if (own) return void reply(request, caller, await own.run(this.#gateway.store, agent, params.arguments))
    const address = await this.#catalogues.resolve(agent, name as string)
    if (!address) return NO_SUCH_TOOL
    const edits = [replaceValue(params.name as JsonNode, JSON.stringify(address.tool))]
    const real = { ...request, tool: address.tool, outgoing: { ...outgoing, edits } }
    return void (await this.#gateway.handle(agent, address.serverId, real, caller, this.#via))
  }

  async #list(agent: Agent, { isModern }: McpRequest, caller: Caller): Promise<void> {
    const definitions = [
      ...(await this.#catalogues.definitions(agent)),
      ...OWN_DEFINITIONS.map((text) => Buffer.from(text)),
    ]
    const rest = isModern ? `,"resultType":"complete",${JSON.stringify(UNCACHED).slice(1, -1)}` : ''
    const comma = Buffer.from(',')
    const items = Buffer.concat(definitions.flatMap((definition) => [comma, definition]).slice(1))
    caller.answer(200, [
      Buffer.from(`{"jsonrpc":"2.0","id":${caller.id},"result":{"tools":[`),
      items,
      Buffer.from(`]${rest}}}`),
    ])
  }

  #cancel({ key }: Agent, { params: { requestId }, outgoing }: McpRequest): void {
    const own = this.#gateway.inFlight
      .list()
      .filter(
        ({ via, grant, session }) =>
          via && grant.agent.key.id === key.id && session === outgoing.headers[SESSION_HEADER],
      )
    if (isId(requestId)) for (const { cancellation } of namedBy(requestId, own)) cancellation.cancel(CANCELLED)
  }
}

function reply({ isModern }: McpRequest, caller: Caller, result: object): void {
  caller.answer(200, [
    Buffer.from(resultText(caller.id, JSON.stringify(isModern ? { ...result, resultType: 'complete' } : result))),
  ])
}
