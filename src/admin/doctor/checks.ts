import { existsSync, statfsSync, statSync } from 'node:fs'
import { MINUTE_MS } from '../../policy/periods.ts'
import { tightestBudget } from '../../policy/spending.ts'
import type { Home } from '../../store/home.ts'
import { isoTime } from '../../store/ledger/record-rows.ts'
import type { Server } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { checkChain, checkPages } from '../../store/upkeep/integrity.ts'
import { probeServer } from '../../upstream/client/probe.ts'

export interface Finding {
  status: 'ok' | 'warning' | 'failed'
  detail: string
}

const LOW_SPACE_BYTES = 100e6

export const ok = (detail: string): Finding => ({ status: 'ok', detail })
const warning = (detail: string): Finding => ({ status: 'warning', detail })
export const failed = (detail: string): Finding => ({ status: 'failed', detail })
const megabytes = (bytes: number): string => `${(bytes / 1e6).toLocaleString('en', { maximumFractionDigits: 1 })} MB`

export function permissions({ folder, storeFile, masterKeyFile }: Home): Finding {
  if (process.platform === 'win32') return ok('Not checked on Windows.')
  const open = [folder, storeFile, masterKeyFile].filter((path) => existsSync(path) && statSync(path).mode & 0o077)
  if (open.length > 0) return warning(`Other users have access; run: chmod go= ${open.join(' ')}`)
  return ok('The home, the store and the master key are private.')
}

export function diskSpace({ folder }: Home): Finding {
  const { bavail, bsize } = statfsSync(folder)
  const free = `${megabytes(bavail * bsize)} free.`
  return bavail * bsize < LOW_SPACE_BYTES ? warning(`${free} Calls are refused once the disk is full.`) : ok(free)
}

export async function storeFile({ db }: Store): Promise<Finding> {
  checkPages(db)
  await db.write(() => {})
  return ok(`${db.file} (${megabytes(statSync(db.file).size)}) is sound and not locked.`)
}

export function secrets({ vault, signers, home }: Store): Finding {
  for (const owner of vault.owners()) vault.get(owner)
  return ok(`${home.masterKeyFile} opens every sealed value. The signer is ${signers.current().publicKey}.`)
}

export function chain({ db }: Store, onProgress: (fraction: number) => void): Finding {
  const { count, last_at } = checkChain(db, onProgress)
  if (last_at <= Date.now() + MINUTE_MS) return ok(`The chain is whole (records: ${count}).`)
  return warning(`The chain is whole, but its last record is dated ${isoTime(last_at)}; check this machine's clock.`)
}

export function gateway({ presence, ledger, settings }: Store): Finding {
  const paused = settings.get('paused')
  if (paused) return warning(`Paused by ${paused.by} at ${paused.at}; "sablegw resume" ends that.`)
  const running = presence.others().length
  if (running === 0) return ok('Not running; "sablegw serve" starts it.')
  return ok(`Running (processes: ${running}, calls in flight: ${ledger.openHolds().length}).`)
}

export function limits({ keys, mandates, meters }: Store): Finding {
  const stopped = [...keys.live(), ...mandates.live()].flatMap(({ id, name, limits }) => {
    const meter = meters.read(id)
    if (meter.breakerOpen) return `${name} (breaker open)`
    return tightestBudget(limits, meter, Date.now())?.remaining === 0 ? `${name} (budget spent)` : []
  })
  if (stopped.length === 0) return ok('No key or mandate is out of budget or has an open breaker.')
  const rest = stopped.length > 10 ? ` and ${stopped.length - 10} more` : ''
  return warning(`Stopped: ${stopped.slice(0, 10).join(', ')}${rest}.`)
}

export async function server(store: Store, server: Server): Promise<Finding> {
  const target = store.servers.target(server.id)
  if (!target) return failed(`Its address was lost with the master key; run "sablegw servers edit ${server.name}".`)
  if (!server.enabled) return ok('Disabled.')
  const { tools } = await probeServer(store, server, target)
  return ok(`It answers (tools: ${tools.length}).`)
}
