import type { Database } from './database.ts'

interface Queued {
  work: (now: number) => unknown
  resolve: (result: never) => void
  reject: (error: unknown) => void
  onFailure: (() => void) | undefined
}

const WORTH_A_COMMIT = 64

/** Runs the writes that pile up during one sync as a single transaction. If one throws, all of them fail. */
export class GroupCommit {
  readonly #db: Database
  #queue: Queued[] = []
  #busy = false

  constructor(db: Database) {
    this.#db = db
  }

  write<T>(work: (now: number) => T, onFailure?: () => void): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      this.#queue.push({ work, resolve, reject, onFailure })
      if (!this.#busy) this.#schedule()
    })
  }

  /** Waits for as long as each turn of the event loop brings more, since a commit costs the same for one as for many. */
  #schedule(queued: number = this.#queue.length): void {
    this.#busy = true
    setImmediate(() => {
      const { length } = this.#queue
      if (length > queued && length < WORTH_A_COMMIT) this.#schedule(length)
      else void this.#flush()
    })
  }

  async #flush(): Promise<void> {
    let batch: Queued[] | undefined
    try {
      const results = await this.#db.write(() => {
        batch = this.#take()
        const now = Date.now()
        return batch.map(({ work }) => work(now))
      })
      batch?.forEach(({ resolve }, index) => void resolve(results[index] as never))
    } catch (error) {
      for (const { reject, onFailure } of batch ?? this.#take()) {
        onFailure?.()
        reject(error)
      }
    }
    if (this.#queue.length > 0) this.#schedule()
    else this.#busy = false
  }

  #take(): Queued[] {
    const batch = this.#queue
    this.#queue = []
    return batch
  }
}
