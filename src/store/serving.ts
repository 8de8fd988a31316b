import { availableParallelism } from 'node:os'
import type { Engine } from './db/engine.ts'
import { SqliteEngine } from './db/sqlite/engine.ts'
import type { Home } from './home.ts'
import type { LedgerWriter } from './ledger/ledger-writer.ts'
import { ReaderThread } from './threads/reader-thread.ts'
import { HAS_THREADS } from './threads/thread.ts'
import { WriterThread } from './threads/writer-thread.ts'

/** What a process runs beside the store for as long as it serves calls: threads and timers. */
export class Serving {
  readonly #onFault: (error: unknown) => void
  readonly #threads: { close(): Promise<void> | undefined }[] = []
  readonly #timers = new Set<NodeJS.Timeout>()
  #isClosed = false

  constructor(onFault: (error: unknown) => void) {
    this.#onFault = onFault
  }

  /**
   * PostgreSQL does its work in processes of its own, and on one core a thread for commits would only add hops. A run reads
   * only its own records, which takes less time than starting a thread.
   */
  allowThreads(command: 'serve' | 'run', home: Home, engine: Engine, writer: LedgerWriter): void {
    if (!(engine instanceof SqliteEngine) || !HAS_THREADS) return
    if (command === 'serve') {
      const reader = new ReaderThread(home, engine.readers, this.#onFault)
      this.#threads.push(reader)
      engine.slowReads = reader
    }
    if (availableParallelism() === 1) return
    const thread = new WriterThread(home, engine.writer, this.#onFault)
    this.#threads.push(thread)
    writer.thread = thread
  }

  /** Runs `work` after `firstMs`, and again `everyMs` after each time. Of a run of failures it reports the first. */
  repeat(work: () => Promise<unknown>, everyMs: number, firstMs: number = everyMs, hasFailed = false): void {
    const timer = setTimeout(async () => {
      this.#timers.delete(timer)
      const failure = await work().then(
        () => undefined,
        (error: unknown) => error,
      )
      if (this.#isClosed) return
      if (failure && !hasFailed) this.#onFault(failure)
      this.repeat(work, everyMs, everyMs, failure !== undefined)
    }, firstMs)
    this.#timers.add(timer.unref())
  }

  /** Gives a promise only if there are threads to wait for. */
  close(): Promise<unknown> | undefined {
    this.#isClosed = true
    for (const timer of this.#timers) clearTimeout(timer)
    const closing = this.#threads.flatMap((thread) => thread.close() ?? [])
    return closing.length > 0 ? Promise.all(closing) : undefined
  }
}
