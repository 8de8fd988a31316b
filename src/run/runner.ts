import { spawnSync } from 'node:child_process'
import { once } from 'node:events'
import type { AddressInfo } from 'node:net'
import { isatty } from 'node:tty'
import { findBubblewrap, openSandbox, requireLinux, selfCommand } from '../sandbox/bubblewrap.ts'
import { authorityOf, type HostRule, isLoopback } from '../sandbox/egress/hosts.ts'
import { type AgentProcess, launch } from '../sandbox/launch.ts'
import { type LayoutRequest, planLayout } from '../sandbox/layout.ts'
import { findProgram, searchPath } from '../sandbox/paths.ts'
import { GATE_SOCKET, RUN_FOLDER } from '../sandbox/protocol.ts'
import { listenIn } from '../sandbox/sockets.ts'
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

/** Below the ports that Linux hands out by itself, and claimed by no common program. */
const GATE_PORT = 18787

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

export interface Confinement extends Omit<LayoutRequest, 'self'> {
  allowedHosts: HostRule[]
  onUncovered(file: string): void
}

export async function confined(folder: string, confinement: Confinement): Promise<Runner> {
  const { command, allowedHosts, onUncovered } = confinement
  requireLinux()
  const layout = planLayout({ ...confinement, self: selfCommand() })
  const sandbox = await openSandbox({ bubblewrap: findBubblewrap(layout.writable), layout, folder, onUncovered })
  const forwards = new Map<number, string>()
  for (const { host, port = 0 } of allowedHosts) {
    // The relay has no right to the ports below 1024.
    if (isLoopback(host) && port >= 1024) forwards.set(port, authorityOf({ host, port }))
  }
  let gatePort = GATE_PORT
  while (forwards.has(gatePort)) gatePort++
  // A new terminal would merge whatever is redirected into the screen.
  const script = [0, 1, 2].every(isatty) ? findProgram('script', ['/usr/bin', ...searchPath()]) : undefined
  const settings = script && stty('-g')

  return {
    folder: RUN_FOLDER,
    async expose(gate) {
      gate.port = gatePort
      await listenIn(folder, GATE_SOCKET, gate.server)
    },
    start(env) {
      // Ctrl-Z would stop the gate and its clock, and leave the agent reading what is typed to the shell.
      process.on('SIGTSTP', () => {})
      const terminal = script ? { own: script } : 'none'
      return sandbox.start({ command, env, cwd: process.cwd(), terminal, gatePort, forwards: [...forwards] })
    },
    async close() {
      await sandbox.close()
      // `script` leaves the terminal raw if it is killed.
      if (settings) stty(settings)
    },
  }
}
