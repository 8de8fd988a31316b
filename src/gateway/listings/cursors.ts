import { nodeCrypto } from '../../receipts/node-crypto.ts'
import type { Call } from '../call.ts'

const MAX_REMEMBERED = 20_000

/** Remembers which page led to each cursor, so that a server whose cursors go round cannot keep a client listing. */
export class Cursors {
  readonly #cameFrom = new Map<string, string>()

  /** Whether `next` was already met on the way to `current`. */
  loops({ grant, request, session }: Call, current: string | undefined, next: string): boolean {
    const walk = [grant.agent.key.id, grant.server.id, session, request.method]
    const name = (cursor: string | undefined): string => nodeCrypto.sha256(JSON.stringify([...walk, cursor]))
    const [from, to] = [name(current), name(next)]
    for (let page: string | undefined = from; page; page = this.#cameFrom.get(page)) if (page === to) return true
    if (this.#cameFrom.size >= MAX_REMEMBERED) this.#cameFrom.clear()
    this.#cameFrom.set(to, from)
    return false
  }
}
