import { Refusal } from '../policy/refusal.ts'
import type { Store } from '../store/store.ts'
import type { Grant } from './access.ts'

const MAX_REMEMBERED = 50_000

export const UNKNOWN_SESSION: Refusal = new Refusal(
  'unknown_session',
  'This MCP session is unknown. Start a new one with initialize.',
)

const nameOf = ({ agent, server }: Grant, session: string): string => `${agent.key.id}${server.id}${session}`

/** An MCP session belongs to the key that opened it, since the server sees one credential for all keys. */
export class SessionOwners {
  readonly #store: Store
  readonly #remembered = new Set<string>()

  constructor(store: Store) {
    this.#store = store
  }

  remembers(grant: Grant, session: string): boolean {
    return this.#remembered.has(nameOf(grant, session))
  }

  async owns(grant: Grant, session: string): Promise<boolean> {
    const isOwn = await this.#store.sessions.belongsTo(grant.agent.key, grant.server.id, session)
    if (isOwn) this.#remember(grant, session)
    return isOwn
  }

  /** If the store fails, the session lasts as long as this process. */
  open(grant: Grant, session: string): Promise<unknown> {
    this.#remember(grant, session)
    return this.#store.sessions.open(grant.agent.key, grant.server.id, session).catch(() => {})
  }

  close(grant: Grant, session: string): Promise<unknown> {
    this.#remembered.delete(nameOf(grant, session))
    return this.#store.sessions.close(grant.agent.key, grant.server.id, session).catch(() => {})
  }

  #remember(grant: Grant, session: string): void {
    if (this.#remembered.size >= MAX_REMEMBERED) this.#remembered.clear()
    this.#remembered.add(nameOf(grant, session))
  }
}
