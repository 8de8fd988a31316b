import { Refusal } from '../policy/refusal.ts'
import { LARGE_FROM, LargeMessages, type Place } from './large-messages.ts'
import { REQUEST_BYTES, Turns } from './turns.ts'

const PER_ROOT_KEY = 100e6
/** Past this, a key's answers are read one at a time, so that a caller who takes them in loses none. */
const READ_IN_TURN_FROM = 75e6
const NEVER_KEPT_WAITING = 32_768
const PER_GATEWAY = 500e6
/** A key that holds less than this is served even when others have filled the gateway. */
const ALWAYS_SERVED = 2e6
/** About what a request's objects and sockets take, whatever its size. */
const PER_REQUEST = 8192

const BOUND = `the gateway holds at most ${PER_ROOT_KEY / 1e6} MB of requests and answers for a key, and ${PER_GATEWAY / 1e6} MB in all`

export const NO_ROOM: Refusal = new Refusal(
  'rate_limited',
  `There is no room for this request: ${BOUND}. Let the others finish, read their answers, and try again.`,
  1,
)
const NO_ROOM_FOR_ANSWER = new Refusal(
  'interrupted',
  `The server answered, but its answer was dropped: ${BOUND}. Read your answers, and check before you repeat the call.`,
)

/** What one root key and the keys under it hold. */
interface Share {
  rootId: string
  bytes: number
  requests: number
  /** The one request that may go on reading its answer, and those that wait for their turn. */
  reading: Holding | undefined
  waiting: Map<Holding, () => void>
}

/** Bounds the memory that requests and their answers take, from a request's first byte to its answer's last. */
export class HeldBytes {
  total = 0
  readonly turns: Turns = new Turns()
  readonly large: LargeMessages = new LargeMessages()
  readonly shares = new Map<string, Share>()

  open(rootId: string): Holding {
    let share = this.shares.get(rootId)
    if (!share) {
      share = { rootId, bytes: 0, requests: 0, reading: undefined, waiting: new Map() }
      this.shares.set(rootId, share)
    }
    share.requests++
    return new Holding(this, share)
  }
}

/** What one request holds. */
export class Holding {
  readonly #all: HeldBytes
  readonly #share: Share
  #bytes = 0
  #isOpen = true
  /** Of the message that is arriving. */
  #arrived = 0
  #place: Place | undefined

  constructor(all: HeldBytes, share: Share) {
    this.#all = all
    this.#share = share
  }

  /** Makes room for a request with a body of this size, if there is any. */
  admit(bodyBytes: number): boolean {
    return this.take(PER_REQUEST + bodyBytes)
  }

  /** Takes nothing and returns false if that would pass a bound. `more` raises the key's. */
  take(bytes: number, more = 0): boolean {
    const held = this.#share.bytes + bytes
    if (held > PER_ROOT_KEY + more || (held > ALWAYS_SERVED && this.#all.total + bytes > PER_GATEWAY + more))
      return false
    this.add(bytes)
    return true
  }

  /** Gives a promise if the key must let others go first, before it starts a request. */
  turn(): Promise<void> | undefined {
    return this.#all.turns.take(this.#share.rootId, REQUEST_BYTES)
  }

  /** The same after a piece of a message, before the next. */
  turnAfter(bytes: number): Promise<void> | undefined {
    const { turns, large } = this.#all
    const turn = turns.take(this.#share.rootId, bytes)
    const isLarge = this.#arrived >= LARGE_FROM
    this.#arrived += bytes
    if (!isLarge || this.#place || !turns.isShared) return turn
    this.#place = large.enter(this.#share.rootId)
    return this.#place.wait ?? turn
  }

  /** The message that was arriving has been dealt with. */
  endMessage(): void {
    this.#arrived = 0
    this.#place?.leave()
    this.#place = undefined
  }

  /** Counts a piece of an answer that may reach `maxBytes`. Gives a promise if the next piece must wait. */
  receive(bytes: number, maxBytes: number): Refusal | Promise<void> | undefined {
    const share = this.#share
    if (!this.take(bytes, maxBytes)) return NO_ROOM_FOR_ANSWER
    const isCrowded = share.bytes >= READ_IN_TURN_FROM && this.#bytes > NEVER_KEPT_WAITING
    if (isCrowded) share.reading ??= this
    if (!isCrowded || share.reading === this || share.waiting.has(this)) return this.turnAfter(bytes)
    return new Promise((resume) => share.waiting.set(this, resume))
  }

  /** Counts what is in memory already. */
  add(bytes: number): void {
    if (!this.#isOpen) return
    this.#bytes += bytes
    this.#share.bytes += bytes
    this.#all.total += bytes
  }

  release(bytes: number): void {
    const share = this.#share
    this.add(-bytes)
    this.endMessage()
    if (share.reading === this) share.reading = undefined
    share.waiting.get(this)?.()
    share.waiting.delete(this)
    for (const [holding, resume] of share.waiting) {
      if (share.bytes >= READ_IN_TURN_FROM && share.reading) return
      if (share.bytes >= READ_IN_TURN_FROM) share.reading = holding
      share.waiting.delete(holding)
      resume()
    }
  }

  /** From here on the request holds its answer alone. Returns false if that is larger than there is room for. */
  keepOnly(bytes: number): boolean {
    if (bytes > this.#bytes) return this.take(bytes - this.#bytes)
    this.add(bytes - this.#bytes)
    return true
  }

  close(): void {
    if (!this.#isOpen) return
    this.release(this.#bytes)
    this.#isOpen = false
    if (--this.#share.requests === 0) this.#all.shares.delete(this.#share.rootId)
  }
}
