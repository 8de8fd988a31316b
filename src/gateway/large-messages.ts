/** A message counts as large once this much of it has arrived and more is coming. */
export const LARGE_FROM: number = 256 << 10
/** A message whose server or caller is slow goes on beside the next after this long. */
const TURN_MS = 100
const MAX_WAIT_MS = 1000

export interface Place {
  /** Set if the rest of the message must wait. */
  wait: Promise<void> | undefined
  leave(): void
}

/**
 * Lets a root key move one large message at a time, while others need the gateway. Many at once keep every core and the
 * garbage collector busy, and finish little sooner.
 */
export class LargeMessages {
  /** By root key, in order of arrival. Each starts its message's turn. */
  readonly #queues = new Map<string, Set<() => void>>()

  enter(rootId: string): Place {
    const queue = this.#queues.get(rootId) ?? new Set()
    const timers: NodeJS.Timeout[] = []
    let go = (): void => {}
    const startTurn = (): void => {
      go()
      timers.push(setTimeout(leave, TURN_MS))
    }
    const leave = (): void => {
      const [first] = queue
      if (!queue.delete(startTurn)) return
      go()
      for (const timer of timers) clearTimeout(timer)
      const [next] = queue
      if (!next) this.#queues.delete(rootId)
      else if (next !== first) next()
    }
    this.#queues.set(rootId, queue.add(startTurn))
    if (queue.size === 1) startTurn()
    else timers.push(setTimeout(leave, MAX_WAIT_MS))
    return { wait: queue.size === 1 ? undefined : new Promise((resolve) => (go = resolve)), leave }
  }
}
