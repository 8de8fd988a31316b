import { once } from 'node:events'
import { mkdirSync, rmSync, statSync } from 'node:fs'
import { connect, type Socket } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { Refusal } from '../../../policy/refusal.ts'
import { LineReader } from '../../../wire/lines.ts'
import { OversizedAnswer } from '../../transport.ts'
import { type Connection, type ConnectionEvents, type Ending, MAX_UNREAD_BYTES, pauser } from '../connection.ts'
import { lineOf } from '../messages.ts'
import type { ProcessOptions } from '../server-process.ts'
import { SharedProcess } from './process.ts'
import { type Control, type Hello, settingsOf, socketOf } from './protocol.ts'

/** How long a process with the server's earlier settings may take to go. */
const PATIENCE_MS = 15_000
const RETRY_MS = 50
const STALE_LOCK_MS = 5000
const OPENING_BRACKET = 0x5b

type SharedOptions = ProcessOptions & { idleMs: number }

/** A transport's way to a shared server: it finds the process, or becomes the one that runs it. */
export class SharedServer {
  readonly options: SharedOptions
  #process: Promise<SharedProcess | undefined> | undefined

  constructor(options: SharedOptions) {
    this.options = options
  }

  /** To be called when nothing answers on the socket. A process that was killed leaves its socket's file behind. */
  async run(path: string, isLeftOver: boolean): Promise<void> {
    const isFirst = !this.#process
    this.#process ??= (async () => {
      if (isLeftOver) await removeIfDead(path)
      const shared = new SharedProcess(this.options)
      return shared.listen(path).then(
        () => shared,
        () => undefined,
      )
    })()
    if (!(await this.#process)) this.#process = undefined
    if (!isFirst || !this.#process) await sleep(RETRY_MS)
  }

  async close(force: boolean): Promise<void> {
    await (await this.#process)?.close(force)
  }
}

/** Under a lock, or of two processes that found it dead, the second would remove the socket that the first has made. */
async function removeIfDead(path: string): Promise<void> {
  const lock = `${path}.lock`
  const unlock = (): void => rmSync(lock, { recursive: true, force: true })
  try {
    mkdirSync(lock)
  } catch {
    const madeAt = statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Date.now()
    if (Math.abs(Date.now() - madeAt) > STALE_LOCK_MS) unlock()
    return
  }
  const socket = connect(path)
  await once(socket, 'connect').catch(({ code }) => code === 'ECONNREFUSED' && rmSync(path, { force: true }))
  socket.destroy()
  unlock()
}

/** One session's connection to a shared process. */
export class SharedConnection implements Connection {
  readonly hasStarted = true
  readonly pause: Connection['pause'] = pauser(() => this.#socket)
  readonly #server: SharedServer
  readonly #events: ConnectionEvents
  #socket: Socket | undefined
  /** Until the process has been found. */
  #unsent: Buffer[] | undefined = []
  #isOver = false

  constructor(server: SharedServer, keyId: string, events: ConnectionEvents) {
    this.#server = server
    this.#events = events
    this.#reach([keyId, settingsOf(server.options)]).then(
      () =>
        this.#end({
          cause: this.#unsent ? 'is still running with its earlier settings; try again shortly' : 'was stopped',
        }),
      (error: Error) => this.#end({ cause: 'could not be shared', detail: error.message }),
    )
  }

  get isBackedUp(): boolean {
    return (this.#socket?.writableLength ?? 0) > MAX_UNREAD_BYTES
  }

  write(line: Buffer): void {
    if (this.#unsent) this.#unsent.push(line)
    else this.#socket?.write(line)
  }

  async stop(): Promise<void> {
    this.#isOver = true
    this.#socket?.destroy()
  }

  /** Resolves when the connection is over, or could not be made in time. */
  async #reach(hello: Hello): Promise<void> {
    const path = socketOf(this.#server.options)
    for (const deadline = performance.now() + PATIENCE_MS; !this.#isOver && performance.now() < deadline; ) {
      const code = await this.#converse(path, hello)
      if (!this.#unsent || this.#isOver) return
      if (code === 'ENOENT' || code === 'ECONNREFUSED') await this.#server.run(path, code === 'ECONNREFUSED')
      else await sleep(RETRY_MS)
    }
  }

  /** Gives the code of the error that closed the socket, if one did. */
  #converse(path: string, hello: Hello): Promise<string | undefined> {
    const lines = new LineReader(Number.POSITIVE_INFINITY, (source, start, end) => {
      if (this.#isOver) return
      if (source[start] === OPENING_BRACKET) this.#obey(JSON.parse(source.toString('utf8', start, end)))
      else this.#events.line(source.subarray(start, end))
    })
    const socket = connect(path).on('data', (chunk: Buffer) => lines.push(chunk))
    this.#socket = socket
    socket.write(lineOf(JSON.stringify(hello)))
    return new Promise((resolve) => {
      socket.on('error', ({ code }: NodeJS.ErrnoException) => resolve(code)).on('close', () => resolve(undefined))
    })
  }

  #obey(control: Control): void {
    if (control[0] === 'ended') this.#end(control[1])
    else if (control[0] === 'failed') this.#events.failed(control[1], new Refusal(control[2], control[3]))
    else if (control[0] === 'oversized')
      this.#events.failed(control[1], new OversizedAnswer(this.#server.options.server))
    else {
      for (const line of this.#unsent ?? []) this.#socket?.write(line)
      this.#unsent = undefined
    }
  }

  #end(ending: Ending): void {
    if (this.#isOver) return
    this.#isOver = true
    this.#events.ended(ending)
  }
}
