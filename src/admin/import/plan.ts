import { isIP } from 'node:net'
import { isDeepStrictEqual } from 'node:util'
import { Problem } from '../../problem.ts'
import type { Server, Target } from '../../store/registry/entities.ts'
import { AddressRefused, checkUrl, classifyAddress } from '../../upstream/address/guard.ts'
import { type Admin, parseInput } from '../operation.ts'
import { addServer } from '../servers/add.ts'
import { newServer } from '../servers/defaults.ts'
import { awaitsTools } from '../servers/first-tools.ts'
import { checkAddress, storedTarget, withTarget } from '../servers/target.ts'
import type { TargetInput } from '../servers/target-fields.ts'
import type { ClientConfig, Entry } from './client-config.ts'
import { readEntry } from './read-entry.ts'

/** What is to become of one entry, or has. It holds no secret. */
export interface ImportRow {
  entry: string
  /** The server's name in the gateway. */
  name: string | null
  status: 'planned' | 'added' | 'needs_login' | 'present' | 'skipped'
  detail: string
}

export interface Step {
  row: ImportRow
  /** Set for a server that is to be added. */
  addition?: { server: Server; target: Target; input: TargetInput }
}

const THIS_GATEWAY = /sk-sable_|\bSABLE_API_KEY\b|input:sable-api-key/

function nameFor(key: string): string {
  const plain = key.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase()
  const joined = plain.replace(/[^a-z0-9_-]+/g, '-').replace(/_{2,}/g, '_')
  return joined
    .replace(/^[_-]+/, '')
    .slice(0, 32)
    .replace(/[_-]+$/, '')
}

/** An address that is private on its face was meant to be. A name that merely resolves to one needs the flag. */
async function needsPrivate(url: URL, allowPrivate: boolean): Promise<boolean> {
  const host = url.hostname.replace(/^\[(.*)\]$/, '$1')
  if (host === 'localhost' || isIP(host)) return host === 'localhost' || classifyAddress(host) === 'private'
  if (!allowPrivate) return false
  return checkUrl(url, false).then(
    () => false,
    (error) => error instanceof AddressRefused,
  )
}

/** The gateway may have stored the URL with its trailing slash mended. */
function isSame(one: Target | undefined, other: Target): boolean {
  const plain = (target: Target | undefined): unknown =>
    target?.transport === 'http' ? [target.url.replace(/\/(?=\?|$)/, ''), target.headers] : target
  return isDeepStrictEqual(plain(one), plain(other))
}

function summary(server: Server, target: Target): string {
  const sealed = Object.keys(target.transport === 'http' ? target.headers : target.env)
  const way = target.transport === 'http' ? `Connects to ${target.url.replace(/\?.*/s, '')}` : `Runs ${target.command}`
  return `${way}${server.allow_private ? ' (a private address)' : ''}${sealed.length > 0 ? `; seals ${sealed.join(', ')}` : ''}`
}

/** Decides what to do with each entry. Nothing is run, dialled or stored. */
export async function planImport(admin: Admin, config: ClientConfig, allowPrivate: boolean): Promise<Step[]> {
  const { store } = admin
  const known = await Promise.all(
    (await store.servers.registered()).map(async (server) => ({ server, target: await storedTarget(store, server) })),
  )
  const names = new Set(config.entries.map(({ key }) => nameFor(key)))

  async function plan(entry: Entry): Promise<Step> {
    const row = (status: ImportRow['status'], name: string | null, detail: string): ImportRow => ({
      entry: entry.key,
      name,
      status,
      detail,
    })
    if (THIS_GATEWAY.test(JSON.stringify(entry.declared)))
      return { row: row('present', null, 'It points at a gateway already.') }
    const name = nameFor(entry.key)
    if (!name) throw new Problem('invalid_input', 'Its name needs a letter from a to z or a digit.')
    const input = parseInput(addServer.input, { name, ...readEntry(entry, config.inputs) })
    const target = withTarget(admin, undefined, input)

    // Two entries of one file may share a URL, to log in as two people. A server that was renamed is not added again.
    const isTwin = ({ server }: { server: Server }): boolean => server.name === name || !names.has(server.name)
    const twin = known.find((other) => isTwin(other) && isSame(other.target, target))?.server
    if (twin && (await awaitsTools(store, twin.id)))
      return { row: row('needs_login', twin.name, loginAdvice(twin.name)) }
    if (twin) return { row: row('present', twin.name, 'It is in the gateway already.') }
    if (known.some(({ server }) => server.name === name)) {
      throw new Problem('conflict', `A different server is named "${name}"; rename one of them.`)
    }
    const allow_private = target.transport === 'http' && (await needsPrivate(new URL(target.url), allowPrivate))
    const server = { ...newServer(name), allow_private }
    await checkAddress(server, target)
    known.push({ server, target })
    return { row: row('planned', name, summary(server, target)), addition: { server, target, input } }
  }

  const steps: Step[] = []
  for (const entry of config.entries)
    steps.push(await plan(entry).catch((error) => ({ row: skipped(entry.key, error) })))
  return steps
}

export const loginAdvice = (name: string): string => `Run: sablegw servers login ${name}`

export function skipped(entry: string, error: unknown): ImportRow {
  if (!(error instanceof Problem) || error.code === 'unavailable') throw error
  return { entry, name: null, status: 'skipped', detail: error.message }
}
