import type { ChildProcess } from 'node:child_process'
import { existsSync } from 'node:fs'
import { constants } from 'node:os'
import { stripVTControlCharacters } from 'node:util'
import { LineReader } from '../../wire/lines.ts'
import { scrubber } from '../scrub.ts'
import { CannotStart, type CommandOptions, confinedCommand } from './command.ts'
import { credentialsOf } from './environment.ts'
import { type Command, ProcessTree } from './process-tree.ts'

const MAX_UNREAD_BYTES = 64 << 20
const KEPT_STDERR = 64 << 10
/** A process's last output may trail its exit, but a grandchild may hold the pipes open for ever. */
const LAST_OUTPUT_MS = 250

export interface ProcessOptions extends CommandOptions {
  maxLineBytes: number
  explains: boolean
  line(bytes: Buffer): void
  tooLong(edges: Buffer): void
  /** Agents may read `cause`. `detail` is for the operator alone, empty unless `explains` is set, and absent if `cause` says it all. */
  ended(cause: string, detail: string | undefined): void
}

/** One run of a server's command, as lines in and lines out. Nothing is heard from it after `stop`. */
export class ServerProcess {
  readonly #options: ProcessOptions
  readonly #tree: ProcessTree | undefined
  readonly #command: Command | undefined
  #unsent: Buffer[] = []
  #stderr = ''
  #pauses = 0
  #isOver = false

  constructor(options: ProcessOptions) {
    this.#options = options
    try {
      this.#command = confinedCommand(options, () => this.#tree?.kill())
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

  /** Stops reading until the returned function is called. */
  pause(): () => void {
    if (this.#pauses++ === 0) this.#tree?.root.stdout.pause()
    return () => {
      if (--this.#pauses === 0) this.#tree?.root.stdout.resume()
    }
  }

  async stop(): Promise<void> {
    this.#isOver = true
    await this.#tree?.stop()
    this.#command?.release?.()
    for (const stream of this.#tree?.root.stdio ?? []) stream?.destroy()
  }

  #listen({ root }: ProcessTree): void {
    const { maxLineBytes, line, tooLong } = this.#options
    const lines = new LineReader(maxLineBytes, (source, start, end) => line(source.subarray(start, end)), tooLong)
    for (const stream of [root.stdin, root.stdout, root.stderr]) stream.on('error', () => {})
    root.stdout.on('data', (chunk: Buffer) => this.#isOver || lines.push(chunk))
    if (!this.#options.explains) root.stderr.resume()
    else {
      root.stderr.setEncoding('utf8').on('data', (text: string) => {
        this.#stderr = (this.#stderr + text).slice(-KEPT_STDERR)
      })
    }
    const end = (): void => {
      if (!this.#isOver) lines.end()
      this.#end(howItEnded(root), this.#lastLines())
    }
    const endSoon = (): void => void setTimeout(end, LAST_OUTPUT_MS).unref()
    root.on('close', end).on('exit', endSoon).stdout.on('end', endSoon)
  }

  /** Node's own message may quote the arguments, so only its code is used. */
  #failedToStart(error: NodeJS.ErrnoException): void {
    const { code } = error
    const { command, cwd } = this.#options.target
    const reasons: Record<string, string> = {
      ENOENT: existsSync(cwd) ? `There is no program "${command}"; check PATH.` : `Its folder ${cwd} is missing.`,
      EACCES: `"${command}" is not executable.`,
    }
    if (error instanceof CannotStart) this.#end(error.message, undefined)
    else this.#end(`could not be started (${code})`, reasons[code ?? ''] ?? '')
  }

  #lastLines(): string {
    const credentials = credentialsOf(this.#options.target)
    let text = scrubber(credentials)(Buffer.from(stripVTControlCharacters(this.#stderr))).toString()
    // The scrubber leaves short ones alone.
    for (const credential of credentials) text = text.replaceAll(credential, '[sealed]')
    const lines = text.split('\n').filter((line) => /\w/.test(line) && !/^\s+at /.test(line))
    const shown = lines.slice(-8).map((line) => line.trim().slice(0, 300))
    return shown.length > 0 ? `It printed: ${shown.join(' | ')}` : ''
  }

  #end(cause: string, detail: string | undefined): void {
    if (this.#isOver) return
    this.#isOver = true
    this.#options.ended(cause, this.#options.explains ? detail : detail && '')
  }
}

/** Bubblewrap reports the signal that ended a command as shells do. */
function howItEnded({ exitCode, signalCode }: ChildProcess): string {
  const [signal = signalCode] = Object.entries(constants.signals).find(([, number]) => number + 128 === exitCode) ?? []
  if (signal) return `was ended by ${signal}`
  return exitCode === null ? 'closed its output' : `exited with code ${exitCode}`
}
