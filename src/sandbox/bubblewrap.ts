import { writeFileSync } from 'node:fs'
import { createServer, type Socket } from 'node:net'
import { join } from 'node:path'
import { authorityOf, type HostRule, isLoopback } from './egress/hosts.ts'
import type { EgressProxy } from './egress/proxy.ts'
import type { Launch } from './launch.ts'
import type { Layout, Mount } from './layout.ts'
import { findProgram, isSteerable, isWithinAny, searchPath, trace } from './paths.ts'
import { CONTROL_SOCKET, PROXY_SOCKET, RELAY_FLAG, type RelayOrder, RUN_FOLDER } from './protocol.ts'
import { watchReplacement } from './secrets.ts'
import { listenIn } from './sockets.ts'

const ISOLATION = [
  ...['user', 'net', 'pid', 'ipc', 'uts', 'cgroup-try'].map((namespace) => `--unshare-${namespace}`),
  ...['--cap-drop', 'ALL', '--disable-userns', '--die-with-parent'],
  // Without a session of its own, the command could type into the operator's shell.
  '--new-session',
  ...['--hostname', 'sandbox', '--proc', '/proc', '--dev', '/dev', '--chdir', '/'],
]
const HOSTS = '127.0.0.1 localhost sandbox\n::1 localhost\n'
/** Below the ports that Linux hands out by itself, and claimed by no common program. */
const PROXY_PORT = 18787

/** The words that start this same program. */
export function selfCommand(): string[] {
  if (process.versions.deno) return [process.execPath, 'run', '-A', __filename]
  return process.getBuiltinModule('node:sea').isSea() ? [process.execPath] : [process.execPath, __filename]
}

/** Folders that the sandbox can write to are passed over: a "bwrap" could be left there for the next start. */
export function findBubblewrap({ writable }: Layout): string | undefined {
  const isSafe = (folder: string): boolean => {
    const traced = trace(folder)
    return traced !== undefined && !isSteerable(traced, writable) && !isWithinAny(traced.real, writable)
  }
  return findProgram('bwrap', searchPath().filter(isSafe))
}

interface SandboxOptions {
  bubblewrap: string
  layout: Layout
  /** A private folder for its sockets, which it can read. */
  folder: string
  allowedHosts: HostRule[]
  onUncovered(file: string): void
}

/**
 * The gateway's side of a sandbox. The caller starts `words`, which build it and leave a relay waiting inside. What is
 * in it can read bubblewrap's variables and arguments, so the command and its own variables follow by a socket.
 */
export class Sandbox {
  readonly words: string[]
  readonly env: Record<string, string> = { HOME: '/tmp', DENO_NO_UPDATE_CHECK: '1' }
  readonly #folder: string
  readonly #control = createServer()
  readonly #relay: Promise<Socket>
  readonly #forwards = new Map<number, string>()
  readonly #stopWatching: () => void
  #proxyPort = PROXY_PORT

  constructor({ bubblewrap, layout, folder, allowedHosts, onUncovered }: SandboxOptions) {
    this.#folder = folder
    writeFileSync(join(folder, 'empty'), '', { mode: 0o600 })
    writeFileSync(join(folder, 'hosts'), HOSTS, { mode: 0o600 })
    const flags = [...ISOLATION, ...mountWords(layout, folder)]
    this.words = [bubblewrap, ...flags, '--', ...selfCommand(), RELAY_FLAG].map(respelt)
    this.#stopWatching = watchReplacement(layout.covered, onUncovered)
    this.#relay = new Promise((resolve) => {
      this.#control.once('connection', (socket) => {
        this.#control.close()
        resolve(socket.on('error', () => {}).resume())
      })
    })
    // The relay then finds nobody, and exits.
    listenIn(folder, CONTROL_SOCKET, this.#control).catch(() => {})
    for (const { host, port = 0 } of allowedHosts) {
      // The relay has no right to the ports below 1024.
      if (isLoopback(host) && port >= 1024) this.#forwards.set(port, authorityOf({ host, port }))
    }
    while (this.#forwards.has(this.#proxyPort)) this.#proxyPort++
  }

  /** Makes a proxy listen where the sandbox can reach it, and sets its port. */
  expose(proxy: EgressProxy): Promise<void> {
    proxy.port = this.#proxyPort
    return listenIn(this.#folder, PROXY_SOCKET, proxy.server)
  }

  /** Resolves once the sandbox stands, which is never if it cannot be built. */
  async start(launch: Launch): Promise<void> {
    const order: RelayOrder = { ...launch, proxyPort: this.#proxyPort, forwards: [...this.#forwards] }
    ;(await this.#relay).write(`${JSON.stringify(order)}\n`)
  }

  /** A signal to bubblewrap itself would kill everything at once. */
  signal(name: NodeJS.Signals): void {
    void this.#relay.then((relay) => relay.write(`${name}\n`))
  }

  close(): void {
    this.#stopWatching()
    if (this.#control.listening) this.#control.close()
    void this.#relay.then((relay) => relay.destroy())
  }
}

/** Deno rewrites the arguments that follow its own path, as if they were Node's. */
const respelt = (word: string): string => (word === process.execPath ? `/.${word}` : word)

function mountWords({ mounts, links }: Layout, folder: string): string[] {
  const mount = ({ path, access, source = path }: Mount): string[] => {
    if (access === 'scratch' || access === 'empty-folder') return ['--tmpfs', path]
    if (access === 'empty-file') return ['--ro-bind', join(folder, 'empty'), path]
    return [access === 'write' ? '--bind' : '--ro-bind', source, path]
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
