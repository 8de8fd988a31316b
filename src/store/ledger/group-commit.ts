import type { Database } from '../db/database.ts'
import type { Statement } from '../db/engine.ts'
import { lockChain } from './chain-heads.ts'
import type { Outcomes, Write } from './writes.ts'

/** Makes batches durable. */
export interface Committer {
  /** How many batches are worth having under way at once. */
  readonly depth: number
  commit(writes: Write[]): Promise<Outcomes[keyof Outcomes][]>
}

interface Waiter {
  resolve(outcome: never): void
  reject(error: unknown): void
}

const WORTH_A_COMMIT = 64
export const MAX_BATCH = 1024

/** Runs the writes that pile up during one commit as a single transaction. If one throws, all of them fail. */
export class GroupCommit {
  readonly #committer: Committer
  readonly #nodeId: string
  readonly #writes: Write[] = []
  readonly #waiters: Waiter[] = []
  #underWay = 0
  #isScheduled = false

  constructor(committer: Committer, nodeId: string) {
    this.#nodeId = nodeId
    this.#committer = committer
  }

  get isIdle(): boolean {
    return this.#underWay === 0 && this.#writes.length === 0
  }

  write<W extends Write>(write: W): Promise<Outcomes[W['kind']]> {
    return new Promise((resolve, reject) => {
      this.#writes.push(write)
      this.#waiters.push({ resolve, reject })
      this.#schedule()
    })
  }

  /** Joins small writes to the next commit, or to the change that `db` is bound to. */
  async alongside(db: Database, compiled: Statement[]): Promise<void> {
    const statements = compiled.map(({ sql, parameters }) => ({ sql, parameters }))
    if (!db.isWriting) return void (await this.write({ kind: 'statements', statements }))
    await db.write(async (_, transaction) => {
      // A batch locks the chain before such rows, and the change will need the chain for its record.
      await lockChain(transaction, this.#nodeId)
      for (const statement of statements) await transaction.execute(statement)
    })
  }

  #schedule(): void {
    if (this.#isScheduled || this.#writes.length === 0 || this.#underWay >= this.#committer.depth) return
    this.#isScheduled = true
    this.#gather(this.#writes.length)
  }

  /** Waits for as long as each turn of the event loop brings more, since a commit costs the same for one as for many. */
  #gather(queued: number): void {
    setImmediate(() => {
      const { length } = this.#writes
      if (length > queued && length < WORTH_A_COMMIT) this.#gather(length)
      else void this.#flush()
    })
  }

  async #flush(): Promise<void> {
    const waiters = this.#waiters.splice(0, MAX_BATCH)
    this.#isScheduled = false
    this.#underWay++
    try {
      const outcomes = await this.#committer.commit(this.#writes.splice(0, MAX_BATCH))
      waiters.forEach(({ resolve }, index) => void resolve(outcomes[index] as never))
    } catch (error) {
      // Those that queued behind it would wait as long again for the same failure.
      this.#writes.length = 0
      for (const { reject } of [...waiters, ...this.#waiters.splice(0)]) reject(error)
    }
    this.#underWay--
    this.#schedule()
  }
}
