import type { Result, Statement } from '../db/engine.ts'
import type { Reads } from '../db/sqlite/readers.ts'
import type { Home } from '../home.ts'
import { Thread } from './thread.ts'

const IDLE_MS = 120_000

/** Makes long reads where they hold up neither requests nor commits. It runs only while there are some. */
export class ReaderThread implements Reads {
  readonly #home: Home
  readonly #inPlace: Reads
  readonly #onFault: (error: unknown) => void
  readonly #snapshots = new Set<number>()
  readonly #idleTimer = setTimeout(() => this.#endIfIdle(), IDLE_MS).unref()
  #thread: Thread | undefined
  /** Gives no thread if one cannot be started. The reads are then made in place. */
  #started: Promise<Thread | undefined> | undefined

  constructor(home: Home, inPlace: Reads, onFault: (error: unknown) => void) {
    this.#home = home
    this.#inPlace = inPlace
    this.#onFault = onFault
  }

  async read({ sql, parameters }: Statement, snapshot: number): Promise<Result> {
    if (snapshot) this.#snapshots.add(snapshot)
    this.#idleTimer.refresh()
    this.#started ??= this.#start()
    const thread = await this.#started
    if (!thread) return this.#inPlace.read({ sql, parameters }, snapshot)
    return thread.request('read', { sql, parameters }, snapshot).finally(() => thread.failure && this.#endIfIdle())
  }

  async endSnapshot(snapshot: number): Promise<void> {
    if (!this.#snapshots.delete(snapshot)) return
    const thread = await this.#started
    await (thread ? thread.request('endSnapshot', snapshot) : this.#inPlace.endSnapshot(snapshot))
  }

  close(): Promise<void> | undefined {
    clearTimeout(this.#idleTimer)
    return this.#thread?.close()
  }

  async #start(): Promise<Thread | undefined> {
    try {
      this.#thread = new Thread(this.#home)
      await this.#thread.request('read', { sql: 'SELECT 1', parameters: [] }, 0)
      return this.#thread
    } catch (error) {
      this.#onFault(error)
      return undefined
    }
  }

  #endIfIdle(): void {
    if (this.#thread?.isBusy || this.#snapshots.size > 0) this.#idleTimer.refresh()
    else {
      void this.#thread?.close()
      this.#thread = this.#started = undefined
    }
  }
}
