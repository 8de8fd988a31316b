import { existsSync, statSync } from 'node:fs'
import { MINUTE_MS } from '../../policy/periods.ts'
import { tightestBudget } from '../../policy/spending.ts'
import { confinementObstacle } from '../../sandbox/hide-home.ts'
import type { Home } from '../../store/home.ts'
import type { Server } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { checkChain, checkPages, checkWriting } from '../../store/upkeep/integrity.ts'
import { freeBytes } from '../../store/upkeep/reserve.ts'
import type { Admin } from '../operation.ts'
import { unmatchedGuardsInStore } from '../rules/unknown-tools.ts'
import { testServer } from '../servers/test.ts'

export interface Finding {
  status: 'ok' | 'warning' | 'failed'
  detail: string
}

const LOW_SPACE_BYTES = 100e6
/** With less, SQLite cannot count on writing its log back. */
const NO_SPACE_BYTES = 1e6

const ok = (detail: string): Finding => ({ status: 'ok', detail })
const warning = (detail: string): Finding => ({ status: 'warning', detail })
export const failed = (detail: string): Finding => ({ status: 'failed', detail })
const megabytes = (bytes: number): string => `${(bytes / 1e6).toLocaleString('en', { maximumFractionDigits: 1 })} MB`

function firstTen(items: string[], separator: string): string {
  return items.slice(0, 10).join(separator) + (items.length > 10 ? ` and ${items.length - 10} more` : '')
}

export function permissions({ folder, storeFile, masterKeyFile }: Home): Finding {
  if (process.platform === 'win32') return ok('Not checked on Windows.')
  const open = [folder, storeFile, masterKeyFile].filter((path) => existsSync(path) && statSync(path).mode & 0o077)
  if (open.length > 0) return warning(`Other users have access; run: chmod go= ${open.join(' ')}`)
  return ok('The home, the store and the master key are private.')
}

export function diskSpace(home: Home): Finding {
  const bytes = freeBytes(home)
  const free = `${megabytes(bytes)} free.`
  if (bytes < NO_SPACE_BYTES)
    return failed(`${free} The disk is full, so calls are refused; "sablegw prune" frees space.`)
  return bytes < LOW_SPACE_BYTES ? warning(`${free} Calls are refused once the disk is full.`) : ok(free)
}

export async function store({ db, home }: Store): Promise<Finding> {
  await checkPages(db)
  await checkWriting(db)
  const size = home.databaseUrl ? '' : ` (${megabytes(statSync(home.storeFile).size)})`
  return ok(`${db.name}${size} is sound and takes writes.`)
}

export async function secrets({ vault, signers, home }: Store): Promise<Finding> {
  await vault.checkAll()
  return ok(`${home.masterKeyFile} opens every sealed value. The signer is ${(await signers.current()).publicKey}.`)
}

export async function chain({ db }: Store, onProgress: (fraction: number) => void): Promise<Finding> {
  const { count, latest_at, chains } = await checkChain(db, onProgress)
  const whole = chains.length > 1 ? `All ${chains.length} chains are whole` : 'The chain is whole'
  if (latest_at <= Date.now() + MINUTE_MS) return ok(`${whole} (records: ${count}).`)
  return warning(`${whole}, but a record is dated ${new Date(latest_at).toISOString()}; a clock is or was wrong.`)
}

export async function gateway({ presence, ledger, settings }: Store): Promise<Finding> {
  const paused = await settings.get('paused')
  if (paused) return warning(`Paused by ${paused.by} at ${paused.at}; "sablegw resume" ends that.`)
  const running = (await presence.others()).length
  if (running === 0) return ok('Not running; "sablegw serve" starts it.')
  return ok(`Running (processes: ${running}, calls in flight: ${(await ledger.openHolds()).length}).`)
}

export async function limits({ keys, mandates, people, meters }: Store): Promise<Finding> {
  const accounts = [...(await keys.live()), ...(await mandates.live()), ...(await people.live())]
  const found = await meters.readMany(accounts.map(({ id }) => id))
  const stopped = accounts.flatMap(({ name, limits }, index) => {
    const meter = found[index]
    if (meter?.breakerOpen) return `${name} (breaker open)`
    return meter && tightestBudget(limits, meter, Date.now())?.remaining === 0 ? `${name} (budget spent)` : []
  })
  if (stopped.length === 0) return ok('No key or mandate is out of budget or has an open breaker.')
  return warning(`Stopped: ${firstTen(stopped, ', ')}.`)
}

export async function guards(store: Store): Promise<Finding> {
  const unmatched = await unmatchedGuardsInStore(store)
  return unmatched.length === 0 ? ok('Every guard matches a tool that is listed.') : failed(firstTen(unmatched, ' '))
}

export async function server(admin: Admin, server: Server): Promise<Finding> {
  const target = await admin.store.servers.target(server.id)
  if (!target) return failed(`Its address was lost with the master key; run "sablegw servers edit ${server.name}".`)
  if (!server.enabled) return ok('Disabled.')
  const obstacle = target.transport === 'stdio' && !target.unconfined && confinementObstacle()
  if (obstacle) return failed(obstacle)
  const { tools } = await testServer(admin, { id: server.id })
  return ok(`It answers (tools: ${tools.length}).`)
}
