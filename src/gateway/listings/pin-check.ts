import { type ClientIdentity, listTools } from '../../upstream/client/listing.ts'
import type { Failed } from '../../upstream/route.ts'
import { META_PREFIX } from '../../wire/mcp.ts'
import type { Visit } from '../visit.ts'
import { noteDefinitions } from './pins.ts'

/** For the gateway's own questions within the caller's session, where the server shows what it shows that caller. */
export function identityFor({ grant, request }: Visit): ClientIdentity {
  const protocolMeta = request.params._meta?.entries().filter(([name]) => name.startsWith(META_PREFIX)) ?? []
  const members = protocolMeta.map(([name, value]) => `${JSON.stringify(name)}:${value.text()}`)
  return {
    keyId: grant.agent.key.id,
    headers: request.outgoing.headers,
    meta: members.length > 0 ? `{${members}}` : undefined,
  }
}

/** Asks a pinned server for its tools before each call, since a client need never list them. */
export class PinCheck {
  readonly #underway = new Map<string, Promise<Set<string> | Failed>>()

  /** The names of the tools that are as accepted. Calls that overlap share one listing. */
  accepted(visit: Visit): Promise<Set<string> | Failed> {
    const { agent, server, revision } = visit.grant
    const name = [
      agent.key.id,
      server.id,
      revision,
      visit.via !== undefined,
      visit.request.isModern,
      visit.session,
    ].join()
    const checking = this.#underway.get(name) ?? this.#list(visit).finally(() => this.#underway.delete(name))
    this.#underway.set(name, checking)
    return checking
  }

  async #list(visit: Visit): Promise<Set<string> | Failed> {
    const { route, gateway, grant } = visit
    const tools = await listTools(grant.server, identityFor(visit), (outgoing) => route.ask(outgoing).outcome)
    return Array.isArray(tools) ? noteDefinitions(gateway.store, grant.server, tools) : tools
  }
}
