import { availableParallelism } from 'node:os'
import { Worker } from 'node:worker_threads'
import { JsonError, JsonNode } from '../../wire/json.ts'
import type { Tape } from '../../wire/json-tape.ts'
import type { Fingerprint } from '../record.ts'
import type { Reading, Taken, Unread } from './reading.ts'

/** The bundled text of `thread.ts`. */
declare const READING_THREAD: string

/**
 * Reading and fingerprinting a message of this size takes some milliseconds, for which every other call would wait. The
 * thread costs half as much again, which on one core is taken from those same calls, so there it is kept for longer waits.
 */
export const LARGE_BYTES: number = availableParallelism() > 1 ? 512 << 10 : 2 << 20
/** The second is there for the thread to start on at once. */
const AT_ONCE = 2
const IDLE_MS = 30_000

interface Job {
  unread: Unread
  resolve(reading: Reading): void
  reject(error: Error): void
}

/** A thread that lives while there are large messages. It takes one from each owner in turn. */
class ReadingThread {
  readonly #waiting = new Map<string, Job[]>()
  #given: Job[] = []
  #worker: Worker | undefined
  #idle: NodeJS.Timeout | undefined

  add(owner: string, job: Job): void {
    this.#waiting.set(owner, [...(this.#waiting.get(owner) ?? []), job])
    this.#give()
  }

  #give(): void {
    clearTimeout(this.#idle)
    for (const [owner, [job, ...rest]] of this.#waiting) {
      if (!job || this.#given.length === AT_ONCE) break
      this.#waiting.delete(owner)
      if (rest.length > 0) this.#waiting.set(owner, rest)
      this.#given.push(job)
      this.#worker ??= this.#start()
      this.#worker.ref()
      this.#worker.postMessage(job.unread, [job.unread.bytes.buffer])
    }
    if (this.#given.length > 0) return
    this.#worker?.unref()
    this.#idle = setTimeout(() => this.#stop(), IDLE_MS).unref()
  }

  #start(): Worker {
    return new Worker(READING_THREAD, { eval: true })
      .on('message', (reading: Reading) => {
        this.#given.shift()?.resolve(reading)
        this.#give()
      })
      .on('error', (error) => {
        for (const { reject } of this.#given.splice(0)) reject(error)
        this.#stop()
        this.#give()
      })
  }

  #stop(): void {
    void this.#worker?.removeAllListeners('message').terminate()
    this.#worker = undefined
  }
}

const thread = new ReadingThread()
const fingerprints = new WeakMap<Tape, Taken>()

/** As `readJson`, on another thread. The caller gives up `bytes`: only the node that comes back may be used. */
export async function readLarge(bytes: Uint8Array, owner: string, prefixEnd?: string): Promise<JsonNode> {
  const ownsItsMemory = bytes.byteLength === bytes.buffer.byteLength
  const own = (ownsItsMemory ? bytes : new Uint8Array(bytes)) as Uint8Array<ArrayBuffer>
  const unread = { bytes: own, prefixEnd }
  const reading = await new Promise<Reading>((resolve, reject) => thread.add(owner, { unread, resolve, reject }))
  const { tape, taken, fault } = reading
  if (fault) throw new JsonError(fault.reason, fault.offset)
  if (!tape) throw new Error('A large message could not be read')
  if (taken) fingerprints.set(tape, taken)
  return new JsonNode(Buffer.from(reading.bytes.buffer), tape, 0)
}

/** The fingerprint of a result, or of a tool's arguments, if it was taken as their message was read. */
export function fingerprintTaken(node: JsonNode | undefined, tool?: string): Fingerprint | undefined {
  const taken = node && node.source.length >= LARGE_BYTES ? fingerprints.get(node.tape) : undefined
  return taken && taken.token === node?.token && taken.tool === tool ? taken.fingerprint : undefined
}
