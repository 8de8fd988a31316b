import type { ChildProcess } from 'node:child_process'
import { existsSync } from 'node:fs'
import { constants } from 'node:os'
import { Problem } from '../../problem.ts'
import { LineReader } from '../../wire/lines.ts'
import { credentialsOf } from '../credentials/of-target.ts'
import { OversizedAnswer } from '../transport.ts'
import { CannotStart, type CommandOptions, confinedCommand } from './command.ts'
import { type Connection, type ConnectionEvents, type Ending, MAX_UNREAD_BYTES, pauser } from './connection.ts'
import { idAtEdges } from './messages.ts'
import { type Command, ProcessTree } from './process-tree.ts'
import { ProcessLog, type ServerLog } from './server-log.ts'

/** A process's last output may trail its exit, but a grandchild may hold the pipes open for ever. */
const LAST_OUTPUT_MS = 250

export interface ProcessOptions extends CommandOptions {
  log: ServerLog
}

/** One run of a server's command. */
export class ServerProcess implements Connection {
  readonly pause: Connection['pause'] = pauser(() => this.#tree?.root.stdout)
  readonly #options: ProcessOptions
  readonly #events: ConnectionEvents
  readonly #log: ProcessLog
  readonly #tree: ProcessTree | undefined
  readonly #command: Command | undefined
  #unsent: Buffer[] = []
  #isOver = false

  constructor(options: ProcessOptions, events: ConnectionEvents) {
    this.#options = options
    this.#events = events
    this.#log = new ProcessLog(options.log, credentialsOf(options.target))
    try {
      this.#command = confinedCommand(options, {
        onUncovered: () => this.#tree?.kill(),
        onBlocked: (sentence) => this.#log.note(sentence),
      })
      this.#tree = new ProcessTree(this.#command)
      this.#tree.root.on('error', (error) => this.#failedToStart(error))
    } catch (error) {
      queueMicrotask(() => this.#failedToStart(error as Error))
    }
    if (this.#tree && this.hasStarted) this.#listen(this.#tree)
  }

  get hasStarted(): boolean {
    return this.#tree?.root.pid !== undefined
  }

  get isBackedUp(): boolean {
    // With no descriptors left, a process that failed to start has no streams.
    return this.hasStarted && (this.#tree?.root.stdin.writableLength ?? 0) > MAX_UNREAD_BYTES
  }

  /** The lines of one turn of the event loop leave in one system call. */
  write(line: Buffer): void {
    if (this.#unsent.push(line) > 1) return
    process.nextTick(() => {
      const lines = this.#unsent
      this.#unsent = []
      if (!this.#isOver) this.#tree?.root.stdin.write(lines.length > 1 ? Buffer.concat(lines) : line)
    })
  }

  async stop(): Promise<void> {
    if (!this.#isOver) this.#log.note('The gateway stops it.')
    this.#isOver = true
    await this.#tree?.stop()
    this.#command?.release?.()
    for (const stream of this.#tree?.root.stdio ?? []) stream?.destroy()
  }

  #listen({ root }: ProcessTree): void {
    const { server } = this.#options
    const { line, failed } = this.#events
    this.#log.pid = root.pid as number
    this.#log.note('It has started.')
    const lines = new LineReader(
      server.max_response_bytes,
      (source, start, end) => line(source.subarray(start, end)),
      (edges) => failed(idAtEdges(edges), new OversizedAnswer(server)),
    )
    for (const stream of [root.stdin, root.stdout, root.stderr]) stream.on('error', () => {})
    root.stdout.on('data', (chunk: Buffer) => this.#isOver || lines.push(chunk))
    root.stderr.on('data', (chunk: Buffer) => this.#log.stderr(chunk))
    const end = (): void => {
      if (this.#isOver) return
      lines.end()
      this.#end({ cause: howItEnded(root), detail: this.#log.finish() })
    }
    const endSoon = (): void => void setTimeout(end, LAST_OUTPUT_MS).unref()
    root.on('close', end).on('exit', endSoon).stdout.on('end', endSoon)
  }

  /** Node's own message may quote the arguments, so only its code is used. */
  #failedToStart(error: NodeJS.ErrnoException): void {
    const { command, cwd } = this.#options.target
    const reasons: Record<string, string> = {
      ENOENT: existsSync(cwd) ? `There is no program "${command}"; check PATH.` : `Its folder ${cwd} is missing.`,
      EACCES: `"${command}" is not executable.`,
    }
    const detail = error instanceof Problem ? error.message : (reasons[error.code ?? ''] ?? '')
    if (detail) this.#log.note(detail)
    this.#end(
      error instanceof CannotStart
        ? { cause: error.message }
        : { cause: `could not be started (${error.code})`, detail },
    )
  }

  #end(ending: Ending): void {
    if (this.#isOver) return
    this.#isOver = true
    this.#log.note(`It ${ending.cause}.`)
    this.#events.ended(ending)
  }
}

/** Bubblewrap reports the signal that ended a command as shells do. */
function howItEnded({ exitCode, signalCode }: ChildProcess): string {
  const [signal = signalCode] = Object.entries(constants.signals).find(([, number]) => number + 128 === exitCode) ?? []
  if (signal) return `was ended by ${signal}`
  return exitCode === null ? 'closed its output' : `exited with code ${exitCode}`
}
