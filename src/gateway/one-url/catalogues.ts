import { MINUTE_MS } from '../../policy/periods.ts'
import { Refusal } from '../../policy/refusal.ts'
import type { Store } from '../../store/store.ts'
import { toolName } from '../../upstream/client/listing.ts'
import type { JsonNode } from '../../wire/json.ts'
import { applyEdits, replaceValue } from '../../wire/splice.ts'
import type { Access, Grant } from '../access.ts'
import type { Agent } from '../keys/agent.ts'
import { Catalogue } from './catalogue.ts'
import { exposedName, isHashed } from './names.ts'

const IDLE_MS = 2 * 60 * MINUTE_MS

export interface ToolAddress {
  serverId: string
  tool: string
}

/** The tools of all of a key's servers, under the names of the one URL. */
export class Catalogues {
  readonly #store: Store
  readonly #access: Access
  readonly #onLateNews: (keyId: string) => void
  readonly #open = new Map<string, Catalogue>()

  constructor(store: Store, access: Access, onLateNews: (keyId: string) => void) {
    this.#store = store
    this.#access = access
    this.#onLateNews = onLateNews
  }

  of(grant: Grant): Catalogue {
    const keyId = grant.agent.key.id
    const name = keyId + grant.server.id
    let catalogue = this.#open.get(name)
    if (catalogue?.session.upstream !== grant.upstream) {
      catalogue = new Catalogue(this.#store, grant, () => this.#onLateNews(keyId))
      this.#open.set(name, catalogue)
    }
    catalogue.usedAt = Date.now()
    return catalogue
  }

  async grants(agent: Agent): Promise<Grant[]> {
    const grants = await Promise.all((await this.#access.servers()).map(({ id }) => this.#access.grant(agent, id)))
    return grants.filter((grant): grant is Grant => !(grant instanceof Refusal))
  }

  /** Each definition as the server gave it, but for its name. */
  async definitions(agent: Agent): Promise<Uint8Array[]> {
    const renamed = async (grant: Grant): Promise<[string, Uint8Array][]> =>
      (await this.of(grant).tools(grant)).map((tool) => {
        const name = exposedName(grant.server.name, toolName(tool) as string)
        const { start, end, insert } = replaceValue(tool.get('name') as JsonNode, JSON.stringify(name))
        return [name, applyEdits(tool.bytes(), [{ start: start - tool.start, end: end - tool.start, insert }])]
      })
    return [...new Map((await Promise.all((await this.grants(agent)).map(renamed))).flat()).values()]
  }

  /** The plain `server__tool` works for every tool, even one that is listed under a hashed name. */
  async resolve(agent: Agent, name: string): Promise<ToolAddress | undefined> {
    if (isHashed(name)) return this.#resolveHashed(agent, name)
    const cut = name.indexOf('__')
    const serverName = name.slice(0, Math.max(cut, 0))
    const server = (await this.#access.servers()).find((server) => server.name === serverName && agent.mayUse(server))
    return server && cut + 2 < name.length ? { serverId: server.id, tool: name.slice(cut + 2) } : undefined
  }

  /** Keys may be made by the thousand and live for minutes, so their sessions go with them. */
  async sweep(now: number, busyKeyIds: Set<string>): Promise<void> {
    for (const [name, { agent, usedAt, session }] of this.#open) {
      // An expired key's last call may finish.
      const isDead = !busyKeyIds.has(agent.key.id) && (await this.#access.agent(agent.key.id)) instanceof Refusal
      if (!isDead && usedAt > now - IDLE_MS) continue
      this.#open.delete(name)
      session.close().catch(() => {})
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.#open.values()].map(({ session }) => session.close()))
  }

  async #resolveHashed(agent: Agent, name: string): Promise<ToolAddress | undefined> {
    for (const server of await this.#access.servers()) {
      if (!name.startsWith(`${server.name}__`) || !agent.mayUse(server)) continue
      const find = (tools: Iterable<string>): string | undefined =>
        [...tools].find((tool) => exposedName(server.name, tool) === name)
      const grant = await this.#access.grant(agent, server.id)
      const tool =
        find(server.rules.allowed_tools ?? (await this.#store.toolPins.fingerprints(server.id)).keys()) ??
        (grant instanceof Refusal ? undefined : find((await this.of(grant).tools(grant)).map(toolName) as string[]))
      if (tool !== undefined) return { serverId: server.id, tool }
    }
    return undefined
  }
}
