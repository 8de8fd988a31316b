import { Worker } from 'node:worker_threads'
import { Problem } from '../../problem.ts'
import { sqliteAddonFile } from '../addons.ts'
import type { Home } from '../home.ts'
import type { ThreadReply, ThreadRequest, ThreadSetup, ThreadWork } from './messages.ts'

/** The bundled text of `main.ts`. */
declare const STORE_THREAD: string | undefined

/** False when the source is run unbundled. */
export const HAS_THREADS: boolean = typeof STORE_THREAD === 'string'

/** A worker thread with its own connections to the SQLite file. */
export class Thread {
  /** Why it has stopped, if it has. */
  failure: Error | undefined
  readonly #worker: Worker
  readonly #waiting = new Map<number, { resolve(result: never): void; reject(error: Error): void }>()
  #requests = 0

  constructor({ storeFile, masterKeyFile, folder }: Home) {
    const files = { storeFile, masterKeyFile, homeFolder: folder, sqliteAddonFile: sqliteAddonFile() }
    const workerData: ThreadSetup = { ...files, origin: import.meta.url }
    // Its garbage is short-lived, and a larger young heap would only be memory held.
    const resourceLimits = { maxYoungGenerationSizeMb: 4 }
    this.#worker = new Worker(STORE_THREAD as string, { eval: true, workerData, resourceLimits })
    this.#worker.on('message', (reply: ThreadReply) => this.#settle(reply))
    this.#worker.on('error', (error) => this.#fail(error.message))
    this.#worker.on('exit', () => this.#fail('it ended'))
  }

  get isBusy(): boolean {
    return this.#waiting.size > 0
  }

  request<Name extends keyof ThreadWork>(
    name: Name,
    ...args: Parameters<ThreadWork[Name]>
  ): ReturnType<ThreadWork[Name]> {
    return new Promise((resolve, reject) => {
      if (this.failure) throw this.failure
      const request: ThreadRequest = [++this.#requests, name, args]
      this.#worker.postMessage(request)
      this.#waiting.set(request[0], { resolve, reject })
    }) as ReturnType<ThreadWork[Name]>
  }

  async close(): Promise<void> {
    await this.request('close').catch(() => {})
    await this.#worker.terminate()
  }

  #settle([id, result, failure]: ThreadReply): void {
    const waiter = this.#waiting.get(id)
    this.#waiting.delete(id)
    if (!failure) waiter?.resolve(result as never)
    else waiter?.reject(failure.code ? new Problem(failure.code, failure.message) : new Error(failure.message))
  }

  #fail(cause: string): void {
    this.failure ??= new Problem('unavailable', `A thread of the store stopped (${cause}).`)
    for (const { reject } of this.#waiting.values()) reject(this.failure)
    this.#waiting.clear()
  }
}
