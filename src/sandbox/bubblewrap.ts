import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer, type Socket } from 'node:net'
import { join } from 'node:path'
import { Problem } from '../problem.ts'
import { type AgentProcess, exitCodeOf } from './launch.ts'
import type { Layout, Mount } from './layout.ts'
import { findProgram, isSteerable, isWithinAny, searchPath, trace } from './paths.ts'
import { CONTROL_SOCKET, RELAY_FLAG, type RelayOrder, RUN_FOLDER } from './protocol.ts'
import { watchReplacement } from './secrets.ts'
import { listenIn } from './sockets.ts'

const ISOLATION = [
  ...['user', 'net', 'pid', 'ipc', 'uts', 'cgroup-try'].map((namespace) => `--unshare-${namespace}`),
  ...['--cap-drop', 'ALL', '--disable-userns', '--die-with-parent'],
  // Without a session of its own, the agent could type into the operator's shell.
  '--new-session',
  ...['--hostname', 'sandbox', '--proc', '/proc', '--dev', '/dev', '--chdir', '/'],
]
const HOSTS = '127.0.0.1 localhost sandbox\n::1 localhost\n'
const UNCONFINED = 'or pass --unconfined to run the agent with nothing to keep it from going around the gate'

/** The words that start this same program. */
export function selfCommand(): string[] {
  if (process.versions.deno) return [process.execPath, 'run', '-A', __filename]
  return process.getBuiltinModule('node:sea').isSea() ? [process.execPath] : [process.execPath, __filename]
}

/** Folders that the agent can write to are passed over: it could leave a "bwrap" there for the next run. */
export function findBubblewrap(writable: string[]): string {
  const isSafe = (folder: string): boolean => {
    const traced = trace(folder)
    return traced !== undefined && !isSteerable(traced, writable) && !isWithinAny(traced.real, writable)
  }
  const program = findProgram('bwrap', searchPath().filter(isSafe))
  if (program) return program
  throw new Problem(
    'unavailable',
    `Confining an agent needs bubblewrap: install it (apt install bubblewrap), ${UNCONFINED}.`,
  )
}

export function requireLinux(): void {
  if (process.platform === 'linux') return
  throw new Problem('unavailable', `Confining an agent needs Linux and bubblewrap: use those, ${UNCONFINED}.`)
}

export interface Sandbox {
  /** Rejects if the sandbox could not be built. */
  start(order: RelayOrder): Promise<AgentProcess>
  /** Kills all that is in it. */
  close(): Promise<void>
}

export interface SandboxOptions {
  bubblewrap: string
  layout: Layout
  /** The run's private folder, which the sandbox can read. */
  folder: string
  onUncovered(file: string): void
}

/** Starts to build the sandbox. That goes on while the caller prepares the run. */
export async function openSandbox({ bubblewrap, layout, folder, onUncovered }: SandboxOptions): Promise<Sandbox> {
  writeFileSync(join(folder, 'empty'), '', { mode: 0o600 })
  writeFileSync(join(folder, 'hosts'), HOSTS, { mode: 0o600 })
  const stopWatching = watchReplacement(layout.covered, onUncovered)
  const control = createServer()
  await listenIn(folder, CONTROL_SOCKET, control)
  const connected = once(control, 'connection').then(([socket]: Socket[]) => {
    control.close()
    return socket?.on('error', () => {})
  })

  // The agent can read bubblewrap's variables and arguments, so its own go by the control socket.
  // A session of its own keeps Ctrl-C from bubblewrap, which would die and give the agent no time.
  const words = [...ISOLATION, ...mountWords(layout, folder), '--', ...selfCommand(), RELAY_FLAG]
  const env = { HOME: '/tmp', DENO_NO_UPDATE_CHECK: '1' }
  const child = spawn(bubblewrap, words.map(respelt), { env, detached: true, stdio: 'inherit' })
  const exited = once(child, 'exit').then(
    ([code, signal]) => exitCodeOf(code, signal),
    () => 126,
  )

  return {
    async start(order) {
      const relay = await Promise.race([connected, exited.then(() => undefined)])
      if (!relay) {
        const needs = 'It needs bubblewrap 0.8 or later and user namespaces, which containers and AppArmor may forbid'
        throw new Problem('unavailable', `The sandbox could not be built. ${needs}: allow those, ${UNCONFINED}.`)
      }
      relay.resume().write(`${JSON.stringify(order)}\n`)
      return { exited, signal: (name) => void (name === 'SIGKILL' ? child.kill(name) : relay.write(`${name}\n`)) }
    },
    async close() {
      stopWatching()
      if (control.listening) control.close()
      child.kill('SIGKILL')
      void connected.then((relay) => relay?.destroy())
      await exited
    },
  }
}

/** Deno rewrites the arguments that follow its own path, as if they were Node's. */
const respelt = (word: string): string => (word === process.execPath ? `/.${word}` : word)

function mountWords({ mounts, links }: Layout, folder: string): string[] {
  const mount = ({ path, access }: Mount): string[] => {
    if (access === 'scratch' || access === 'empty-folder') return ['--tmpfs', path]
    if (access === 'empty-file') return ['--ro-bind', join(folder, 'empty'), path]
    return [access === 'write' ? '--bind' : '--ro-bind', path, path]
  }
  const sealed = mounts.filter(({ access }) => access === 'empty-folder').map(({ path }) => path)
  return [
    ...['--ro-bind', folder, RUN_FOLDER, '--ro-bind', join(folder, 'hosts'), '/etc/hosts'],
    ...mounts.flatMap(mount),
    ...links.flatMap(({ path, target }) => ['--symlink', target, path]),
    // Root needs no capability to change the kernel's settings under /proc.
    ...[...sealed, '/proc', '/'].flatMap((path) => ['--remount-ro', path]),
  ]
}
