import type { Result, Statement } from '../db/engine.ts'
import type { Reads } from '../db/sqlite/readers.ts'
import type { Home } from '../home.ts'
import { Thread } from './thread.ts'

const IDLE_MS = 120_000

/** Makes long reads where they hold up neither requests nor commits. It runs only while there are some. */
export class ReaderThread implements Reads {
  readonly #home: Home
  readonly #snapshots = new Set<number>()
  readonly #idleTimer = setTimeout(() => this.#endIfIdle(), IDLE_MS).unref()
  #thread: Thread | undefined

  constructor(home: Home) {
    this.#home = home
  }

  read({ sql, parameters }: Statement, snapshot: number): Promise<Result> {
    if (!this.#thread || (this.#thread.failure && this.#snapshots.size === 0)) this.#thread = new Thread(this.#home)
    if (snapshot) this.#snapshots.add(snapshot)
    this.#idleTimer.refresh()
    return this.#thread.request('read', { sql, parameters }, snapshot)
  }

  async endSnapshot(snapshot: number): Promise<void> {
    if (this.#snapshots.delete(snapshot)) await this.#thread?.request('endSnapshot', snapshot)
  }

  close(): Promise<void> | undefined {
    clearTimeout(this.#idleTimer)
    return this.#thread?.close()
  }

  #endIfIdle(): void {
    if (this.#thread?.isBusy || this.#snapshots.size > 0) this.#idleTimer.refresh()
    else {
      void this.#thread?.close()
      this.#thread = undefined
    }
  }
}
