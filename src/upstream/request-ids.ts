import { nodeCrypto } from '../receipts/node-crypto.ts'
import { newId } from '../store/ids.ts'
import { editedBuffer } from '../wire/edited-bytes.ts'
import { readJson } from '../wire/json.ts'
import { SESSION_HEADER } from '../wire/mcp.ts'
import { replaceValue } from '../wire/splice.ts'
import type { OutgoingRequest } from './route.ts'

const MAX_ABANDONED = 10_000
const MAX_NAME_LENGTH = 200

/**
 * The request ids that a server may yet answer. Within a session it sends a response to the latest request with that
 * id, so a caller that reused one could collect an unfiltered listing, or a result with no receipt, through a ping.
 */
export class RequestIds {
  readonly #inFlight = new Set<string>()
  readonly #abandoned = new Set<string>()

  /** Marks a name from `idName` as in use, unless it is already. */
  claim(name: string): boolean {
    if (this.#inFlight.has(name) || this.#abandoned.has(name)) return false
    this.#inFlight.add(name)
    return true
  }

  release(name: string, mayYetBeAnswered: boolean): void {
    this.#inFlight.delete(name)
    if (!mayYetBeAnswered || this.#abandoned.add(name).size <= MAX_ABANDONED) return
    const [oldest] = this.#abandoned
    this.#abandoned.delete(oldest as string)
  }
}

/** Undefined outside a session. Some servers take `1` and `"1"` for the same id, so both get one name. */
export function idName({ id, headers }: OutgoingRequest): string | undefined {
  const session = headers[SESSION_HEADER]
  if (!id || !session) return undefined
  const text = id.string() ?? id.text()
  const number = Number(text)
  const name = `${Number.isNaN(number) ? text : number} ${session}`
  return name.length > MAX_NAME_LENGTH ? nodeCrypto.sha256(name) : name
}

export function underOwnId(outgoing: OutgoingRequest): OutgoingRequest {
  const { id, edits } = outgoing
  if (!id) return outgoing
  const message = readJson(editedBuffer(id.source, [...edits, replaceValue(id, `"${newId('sablegw')}"`)]))
  return { ...outgoing, message, id: message.get('id'), edits: [] }
}
