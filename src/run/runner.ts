import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import type { AddressInfo } from 'node:net'
import { isatty } from 'node:tty'
import { Problem } from '../problem.ts'
import { findBubblewrap, Sandbox, selfCommand } from '../sandbox/bubblewrap.ts'
import { type AgentProcess, exitCodeOf, launch } from '../sandbox/launch.ts'
import { planLayout, readMount } from '../sandbox/layout.ts'
import { findProgram, searchPath } from '../sandbox/paths.ts'
import { RUN_FOLDER } from '../sandbox/protocol.ts'
import type { Home } from '../store/home.ts'
import type { Agentfile } from './agentfile/agentfile.ts'
import type { Gate } from './gate.ts'

/** Where an agent runs: in a sandbox, or as a plain child process. */
export interface Runner {
  /** The run's folder as the agent sees it. */
  folder: string
  /** Makes the gate listen where the agent can reach it, and sets its port. */
  expose(gate: Gate): Promise<void>
  start(env: Record<string, string>): Promise<AgentProcess>
  close(): Promise<void>
}

const cannotConfine = (cause: string): Problem =>
  new Problem(
    'unavailable',
    `${cause}, or pass --unconfined to run the agent with nothing to keep it from going around the gate.`,
  )

const stty = (word: string): string | undefined =>
  spawnSync('/bin/stty', [word], { stdio: ['inherit', 'pipe', 'ignore'], encoding: 'utf8' }).stdout?.trim()

export function unconfined(folder: string, command: string[]): Runner {
  return {
    folder,
    async expose(gate) {
      await once(gate.server.listen(0, '127.0.0.1'), 'listening')
      gate.port = (gate.server.address() as AddressInfo).port
    },
    start: async (env) => launch({ command, env, cwd: process.cwd(), terminal: isatty(0) ? 'shared' : 'none' }),
    async close() {},
  }
}

interface Confinement {
  home: Home
  agentfile: Agentfile
  agentfilePath: string
  /** The values of `--mount`. */
  mounts: string[]
  command: string[]
  onUncovered(file: string): void
}

/** Starts to build the sandbox. That goes on while the caller prepares the run. */
export function confined(folder: string, { home, agentfile, command, onUncovered, ...run }: Confinement): Runner {
  if (process.platform !== 'linux') throw cannotConfine('Confining an agent needs Linux and bubblewrap: use those')
  const cwd = process.cwd()
  const mounts = ['.', ...agentfile.mounts, ...run.mounts].map(readMount)
  const layout = planLayout({
    home,
    mounts,
    command,
    cwd,
    code: selfCommand(),
    hidden: [run.agentfilePath],
    startsAnything: true,
  })
  const bubblewrap = findBubblewrap(layout)
  if (!bubblewrap) throw cannotConfine('Confining an agent needs bubblewrap: install it (apt install bubblewrap)')
  const sandbox = new Sandbox({ bubblewrap, layout, folder, allowedHosts: agentfile.allowedHosts, onUncovered })
  // A session of its own keeps Ctrl-C from bubblewrap, which would die and give the agent no time.
  const child = spawn(bubblewrap, sandbox.words.slice(1), { env: sandbox.env, detached: true, stdio: 'inherit' })
  const exited = once(child, 'exit').then(
    ([code, signal]) => exitCodeOf(code, signal),
    () => 126,
  )
  // A new terminal would merge whatever is redirected into the screen.
  const script = [0, 1, 2].every(isatty) ? findProgram('script', ['/usr/bin', ...searchPath()]) : undefined
  const settings = script && stty('-g')

  return {
    folder: RUN_FOLDER,
    expose: (gate) => sandbox.expose(gate),
    async start(env) {
      // Ctrl-Z would stop the gate and its clock, and leave the agent reading what is typed to the shell.
      process.on('SIGTSTP', () => {})
      const started = sandbox.start({ command, env, cwd, terminal: script ? { own: script } : 'none' })
      if ((await Promise.race([started, exited])) !== undefined) {
        const needs = 'It needs bubblewrap 0.8 or later and user namespaces, which containers and AppArmor may forbid'
        throw cannotConfine(`The sandbox could not be built. ${needs}: allow those`)
      }
      return { exited, signal: (name) => void (name === 'SIGKILL' ? child.kill(name) : sandbox.signal(name)) }
    },
    async close() {
      sandbox.close()
      child.kill('SIGKILL')
      await exited
      // `script` leaves the terminal raw if it is killed.
      if (settings) stty(settings)
    },
  }
}
