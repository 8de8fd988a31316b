/** A stdio server under `--sandbox`, which sees only its own code, its mounts and its hosts. */
import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { connect } from 'node:net'
import { basename, join } from 'node:path'
import { Problem } from '../../problem.ts'
import { findBubblewrap, Sandbox, selfCommand } from '../../sandbox/bubblewrap.ts'
import { type HostRule, readAllowedHost } from '../../sandbox/egress/hosts.ts'
import { EgressProxy } from '../../sandbox/egress/proxy.ts'
import { type Layout, planLayout } from '../../sandbox/layout.ts'
import { PROXY_SOCKET } from '../../sandbox/protocol.ts'
import { removeSocketFolder, socketPath } from '../../sandbox/sockets.ts'
import { type Home, makePrivateFolder } from '../../store/home.ts'
import type { StdioTarget } from '../../store/registry/entities.ts'
import { classifyAddress } from '../address/classify.ts'
import { systemNetwork } from '../address/network.ts'
import { childEnvironment } from './environment.ts'
import type { Command } from './process-tree.ts'

/** Where the server finds the one folder that outlasts its process, so that npx and uvx download only once. */
const CACHE = '/cache'

export interface ConfinementEvents {
  /** A secret has come into the server's sight. */
  onUncovered(): void
  /** A sentence for the operator. */
  onBlocked(sentence: string): void
}

const folderOf = (home: Home, serverId: string): string => join(home.folder, 'sandboxes', serverId)

/** A server may keep tokens there, so each person's processes have their own. */
const cacheName = (personId?: string): string => (personId ? `cache-${personId}` : 'cache')

/** Removes what a server has kept, or only what it has kept for one person. */
export function removeSandboxCache(home: Home, serverId: string, personId?: string): void {
  const folder = join(folderOf(home, serverId), personId ? cacheName(personId) : '')
  if (!existsSync(folder)) return
  // A server may have closed folders to their owner. chmod does not follow the links that it meets.
  spawnSync('/bin/chmod', ['-R', 'u+rwX', folder], { stdio: 'ignore' })
  rmSync(folder, { recursive: true, force: true })
}

/** Throws if the sandbox could not be built as the target asks. */
export function checkSandbox(target: StdioTarget, home: Home): void {
  if (target.sandbox) plan(target, home)
}

function plan(target: StdioTarget, home: Home): { bubblewrap: string; layout: Layout; allowedHosts: HostRule[] } {
  const { sandbox: { mounts = [], hosts = [] } = {}, command, args, cwd } = target
  const allowedHosts = hosts.map((text) => {
    const rule = readAllowedHost(text, classifyAddress)
    if (typeof rule === 'string') throw new Problem('invalid_input', `Invalid --allow-host "${text}": it ${rule}.`)
    return rule
  })
  const unavailable = new Problem('unavailable', '--sandbox needs Linux and bubblewrap (apt install bubblewrap).')
  if (process.platform !== 'linux') throw unavailable
  const layout = planLayout({
    home,
    mounts,
    command: [command, ...args],
    cwd,
    path: childEnvironment(target).PATH as string,
    // npx looks there before it downloads.
    code: [...selfCommand(), ...(basename(command) === 'npx' ? [join(cwd, 'node_modules')] : [])],
  })
  const bubblewrap = findBubblewrap(layout)
  if (!bubblewrap) throw unavailable
  return { bubblewrap, layout, allowedHosts }
}

export function sandboxedCommand(
  { serverId, personId }: { serverId: string; personId?: string },
  target: StdioTarget,
  home: Home,
  events: ConfinementEvents,
): Command {
  const { bubblewrap, layout, allowedHosts } = plan(target, home)
  const own = folderOf(home, serverId)
  makePrivateFolder(own)
  sweep(own)
  const cache = join(own, cacheName(personId))
  mkdirSync(cache, { recursive: true })
  layout.mounts.unshift({ path: CACHE, access: 'write', source: cache })
  const folder = mkdtempSync(join(own, 'process-'))
  const sandbox = new Sandbox({ bubblewrap, layout, folder, allowedHosts, onUncovered: events.onUncovered })
  const proxy = new EgressProxy({
    egress: {
      allowedHosts,
      servers: async () => [],
      network: { ...systemNetwork, classify: classifyAddress },
      onBlocked: async ({ host }) => events.onBlocked(`Its sandbox refused it ${host}, which --allow-host may permit.`),
    },
  })
  sandbox.expose(proxy).catch(() => {})
  // npm's own log would put the command's arguments on the disk.
  const caches = {
    npm_config_logs_max: '0',
    XDG_CACHE_HOME: CACHE,
    npm_config_cache: `${CACHE}/npm`,
    npm_config_update_notifier: 'false',
  }
  // With no host to ask, npx makes do with what it downloaded while it had one.
  const offline = allowedHosts.length === 0 && { npm_config_prefer_offline: 'true' }
  const env = { ...caches, ...offline, ...childEnvironment(target), TMPDIR: '/tmp', ...proxy.variables }
  void sandbox.start({ command: [target.command, ...target.args], env, cwd: target.cwd, terminal: 'none' })
  return {
    words: sandbox.words,
    env: sandbox.env,
    cwd: '/',
    terminate: () => sandbox.signal('SIGTERM'),
    release() {
      sandbox.close()
      proxy.close()
      removeSocketFolder(folder)
    },
  }
}

/** A gateway that was killed leaves its processes' folders behind, with sockets on which nobody listens. */
function sweep(own: string): void {
  for (const name of readdirSync(own).filter((each) => each.startsWith('process-'))) {
    const socket = connect(socketPath(own, join(name, PROXY_SOCKET)), () => socket.destroy())
    socket.on(
      'error',
      ({ code }: NodeJS.ErrnoException) => code === 'ECONNREFUSED' && removeSocketFolder(join(own, name)),
    )
  }
}
