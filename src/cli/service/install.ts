import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, rmSync } from 'node:fs'
import { writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { bytesIfPresent } from '../../admin/import/client-file.ts'
import { PRICE_VARIABLE } from '../../admin/servers/defaults.ts'
import { runningGateways } from '../../admin/status.ts'
import { Problem } from '../../problem.ts'
import { selfCommand } from '../../sandbox/bubblewrap.ts'
import { writeWhole } from '../../store/files.ts'
import type { Store } from '../../store/store.ts'
import { systemCause } from '../../system-error.ts'
import { launchd, type Service, type ServiceManager, systemd } from './definitions.ts'

/** A service starts with few variables, and stdio servers need the PATH that they were added with. */
const CARRIED_OVER = ['PATH', 'SABLE_NODE_ID', PRICE_VARIABLE]
const START_MS = 10_000
const LOOK_MS = 500

function serviceManager(): ServiceManager {
  if (process.platform === 'linux') return systemd()
  if (process.platform === 'darwin') return launchd()
  throw new Problem(
    'unavailable',
    'A service needs systemd or launchd. Here, have the system run "sablegw serve" at login.',
  )
}

/** Gives the cause if the command fails. */
function failureOf([program = '', ...args]: string[]): string | undefined {
  const { status, stderr, error } = spawnSync(program, args, { encoding: 'utf8', timeout: 60_000 })
  if (status === 0) return undefined
  return `"${[program, ...args].join(' ')}" failed (${error ? systemCause(error) : stderr.trim() || `exit code ${status}`})`
}

function serviceFor({ home }: Store, serveFlags: string[]): Service {
  const envFile = join(home.folder, 'service.env')
  if (process.env.SABLE_DATABASE_URL && !bytesIfPresent(envFile)?.includes('SABLE_DATABASE_URL=')) {
    throw new Problem(
      'conflict',
      `The service would not get SABLE_DATABASE_URL, which is a secret. Set it in ${envFile} first.`,
    )
  }
  const carried = Object.fromEntries(
    CARRIED_OVER.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])),
  )
  return {
    command: [...selfCommand(), 'serve', '--home', home.folder, ...serveFlags],
    env: { ...carried, SABLE_MASTER_KEY_FILE: home.masterKeyFile },
    envFile,
    logFile: join(home.folder, 'service.log'),
  }
}

/** The clients have the address where the gateway last ran, so it stays. */
async function lastAddress(store: Store): Promise<string[]> {
  const url = await store.settings.get('public_url')
  const [, port] = /^http:\/\/127\.0\.0\.1:(\d+)$/.exec(url) ?? []
  return port ? ['--port', port] : ['--public-url', url]
}

/** Installs or replaces the service, and waits until its gateway runs. */
export async function installService(store: Store, serveFlags: string[]): Promise<{ file: string; logs: string }> {
  const manager = serviceManager()
  const { file } = manager
  const hasAddress = serveFlags.some((flag) => /^--(host|port|public-url|tls-cert)=/.test(flag))
  const service = serviceFor(store, hasAddress ? serveFlags : [...(await lastAddress(store)), ...serveFlags])
  if (existsSync(file)) failureOf(manager.stop)
  const earlier = new Set((await runningGateways(store)).map(({ id }) => id))
  mkdirSync(dirname(file), { recursive: true })
  await writeWhole(file, (draft) => writeFile(draft, manager.definition(service)))
  for (const step of manager.start) {
    const failure = failureOf(step)
    if (failure)
      throw new Problem('unavailable', `Wrote ${file}, but ${failure}. "sablegw serve" runs the gateway without it.`)
  }
  const logs = manager.logs(service)
  // One that cannot listen shows for a moment too.
  const seen = new Set<string>()
  for (const deadline = Date.now() + START_MS; Date.now() < deadline; await sleep(LOOK_MS)) {
    const started = (await runningGateways(store)).filter(({ id }) => !earlier.has(id))
    if (started.some(({ id }) => seen.has(id))) return { file, logs }
    for (const { id } of started) seen.add(id)
  }
  const cause =
    earlier.size > 0 ? 'another gateway may have its port, and the service takes over once that stops' : `see "${logs}"`
  throw new Problem('unavailable', `Installed ${file}, but its gateway is not running yet; ${cause}.`)
}

export function uninstallService(): { file: string; removed: boolean; warnings: string[] } {
  const { file, stop } = serviceManager()
  const removed = existsSync(file)
  const failure = removed ? failureOf(stop) : undefined
  rmSync(file, { force: true })
  return { file, removed, warnings: failure ? [`${failure}, so the gateway may still be running.`] : [] }
}
