import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { engineEnv } from './home.ts'

export { freePort } from './free-port.js'

const fromRoot = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url))

/** The build under test: the bundle, or the JSON array in SABLEGW_COMMAND. */
export const COMMAND: string[] = process.env.SABLEGW_COMMAND
  ? JSON.parse(process.env.SABLEGW_COMMAND)
  : [process.execPath, fromRoot('dist/sablegw.cjs')]

export interface RunOptions {
  /** Added to this process's variables; `undefined` removes one. */
  env?: NodeJS.ProcessEnv
  cwd?: string
  input?: string | Uint8Array
}

export interface Outcome {
  code: number | null
  stdout: string
  stderr: string
}

/** A child process, and what it has printed so far. */
export class Running {
  readonly child: ChildProcess
  readonly exited: Promise<Outcome>
  stdout = ''
  stderr = ''

  constructor([program, ...args]: string[], { env, cwd }: RunOptions = {}) {
    this.child = spawn(program as string, args, { cwd, env: { ...process.env, NO_COLOR: '1', ...env } })
    for (const name of ['stdout', 'stderr'] as const) {
      this.child[name]?.setEncoding('utf8').on('data', (text) => {
        this[name] += text
      })
    }
    // A command may exit without reading its input.
    this.child.stdin?.on('error', () => {})
    this.exited = once(this.child, 'close').then(([code]) => ({ code, stdout: this.stdout, stderr: this.stderr }))
  }

  /** Resolves once the stream has shown `pattern`, and fails with the output if the process ends first. */
  async waitFor(pattern: RegExp, stream: 'stdout' | 'stderr' = 'stderr') {
    for (let ended = false; ; ) {
      const match = pattern.exec(this[stream])
      if (match) return match
      if (ended) throw new Error(`The process ended before it printed ${pattern}:\n${this.stdout}${this.stderr}`)
      const printed = once(this.child[stream] as NodeJS.ReadableStream, 'data')
      ended = await Promise.race([printed.then(() => false), this.exited.then(() => true)])
    }
  }

  stop(signal: NodeJS.Signals = 'SIGTERM') {
    this.child.kill(signal)
    return this.exited
  }
}

/** A temporary folder with a sablegw home inside it, not made yet. Commands run in the folder. */
export class TempHome {
  readonly folder = mkdtempSync(join(tmpdir(), 'sablegw-test-'))
  readonly path = join(this.folder, 'home')
  readonly #started: Running[] = []
  readonly #command: string[]
  readonly #env: NodeJS.ProcessEnv

  constructor({ command = COMMAND, env = {} }: { command?: string[]; env?: NodeJS.ProcessEnv } = {}) {
    this.#command = command
    this.#env = { SABLE_HOME: this.path, SABLE_MASTER_KEY_FILE: undefined, ...engineEnv(this.path), ...env }
  }

  /** Starts a command and leaves its standard input open. */
  start(args: string[], { env, cwd = this.folder }: RunOptions = {}) {
    const running = new Running([...this.#command, ...args], { cwd, env: { ...this.#env, ...env } })
    this.#started.push(running)
    return running
  }

  /** Runs a command to its end, whatever its exit code. */
  run(args: string[], options: RunOptions = {}) {
    const running = this.start(args, options)
    running.child.stdin?.end(options.input)
    return running.exited
  }

  /** Runs a command that must succeed. */
  async ok(args: string[], options?: RunOptions) {
    const outcome = await this.run(args, options)
    if (outcome.code !== 0) throw new Error(`sablegw ${args.join(' ')} exited ${outcome.code}:\n${outcome.stderr}`)
    return outcome
  }

  /** Runs a command that must succeed with `--json`, and parses what it prints. */
  async json(args: string[], options?: RunOptions) {
    const end = args.includes('--') ? args.indexOf('--') : args.length
    return JSON.parse((await this.ok(args.toSpliced(end, 0, '--json'), options)).stdout)
  }

  /** Starts `serve`, on a free port unless `args` names one. */
  async serve(args: string[] = [], options?: RunOptions) {
    const running = this.start(['serve', ...(args.includes('--port') ? [] : ['--port', '0']), ...args], options)
    const [, url] = await running.waitFor(/listening on (https?:\/\/[^\s"]+:\d+)/i)
    return Object.assign(running, { url: url as string })
  }

  /** Ends whatever is still running, and deletes the folder. */
  async remove() {
    await Promise.all(this.#started.map((running) => running.stop()))
    rmSync(this.folder, { recursive: true, force: true })
  }
}

/** Starts the reference server, `@modelcontextprotocol/server-everything`, over Streamable HTTP. */
export async function startEverything() {
  const running = new Running([process.execPath, fromRoot('examples/demo/everything.js')])
  const [url] = await running.waitFor(/http:\S+\/mcp/)
  return Object.assign(running, { url })
}
