/** What one root key may take of each turn of the event loop while another is active, in bytes read or written. */
const BYTES_PER_TURN = 128 << 10
/** A request costs the thread about what this many bytes do. */
export const REQUEST_BYTES = 16 << 10
/** Keys take turns for this long after two of them were seen one after the other. */
const SHARED_MS = 1000

interface Taken {
  bytes: number
  waiting: { bytes: number; go(): void }[]
}

/**
 * Shares the thread among root keys. A call needs several turns of the event loop, so it is quick only if each turn is
 * short: whatever a key has to do past its share waits for a later one. A key that is alone never waits.
 */
export class Turns {
  readonly #taken = new Map<string, Taken>()
  #lastRootId: string | undefined
  #sharedUntil = 0

  /** Whether more than one key is active. */
  get isShared(): boolean {
    return this.#sharedUntil > 0
  }

  /** Counts work that the key is about to cause. Gives a promise if that must wait. */
  take(rootId: string, bytes: number): Promise<void> | undefined {
    if (rootId !== this.#lastRootId) {
      if (this.#lastRootId !== undefined) this.#sharedUntil = performance.now() + SHARED_MS
      this.#lastRootId = rootId
    } else if (this.#sharedUntil > 0 && performance.now() > this.#sharedUntil) this.#sharedUntil = 0
    if (!this.isShared) return undefined

    if (this.#taken.size === 0) setImmediate(() => this.#nextTurn())
    const taken = this.#taken.get(rootId) ?? { bytes: 0, waiting: [] }
    this.#taken.set(rootId, taken)
    if (taken.bytes >= BYTES_PER_TURN) return new Promise((go) => taken.waiting.push({ bytes, go }))
    taken.bytes += bytes
    return undefined
  }

  #nextTurn(): void {
    for (const [rootId, taken] of this.#taken) {
      taken.bytes = 0
      while (taken.bytes < BYTES_PER_TURN && taken.waiting.length > 0) {
        const { bytes, go } = taken.waiting.shift() as Taken['waiting'][number]
        taken.bytes += bytes
        go()
      }
      if (taken.bytes === 0) this.#taken.delete(rootId)
    }
    if (this.#taken.size > 0) setImmediate(() => this.#nextTurn())
  }
}
