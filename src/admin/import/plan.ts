import { isIP } from 'node:net'
import { homedir } from 'node:os'
import { dirname, resolve } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { Problem } from '../../problem.ts'
import type { Home } from '../../store/home.ts'
import type { Server, Target } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { AddressRefused, checkUrl, classifyAddress } from '../../upstream/address/guard.ts'
import { type Admin, parseInput } from '../operation.ts'
import { addServer } from '../servers/add.ts'
import { newServer } from '../servers/defaults.ts'
import { awaitsTools } from '../servers/first-tools.ts'
import { checkAddress, storedTarget, withTarget } from '../servers/target.ts'
import type { ClientConfig } from './client-config.ts'
import type { Entry } from './clients/client.ts'
import { commonFolder, readEntry } from './read-entry.ts'
import { shownTarget } from './shown-target.ts'
import { shellQuote } from './snippets.ts'

/** The server that an entry is to become, or already is. */
export interface Placement {
  server: Server
  target: Target
  input: ReturnType<typeof readEntry>
  state: 'new' | 'needs_login' | 'present'
  /** What it runs or dials, without secrets. */
  summary: string
}

export function nameFor(key: string, suffix = ''): string {
  const plain = key.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase()
  const joined = plain.replace(/[^a-z0-9_-]+/g, '-').replace(/_{2,}/g, '_')
  const name = joined.replace(/^[_-]+/, '').slice(0, 32 - suffix.length)
  return name && name.replace(/[_-]+$/, '') + suffix
}

export const pointsAtGateway = ({ declared }: Entry): boolean =>
  /sk-sable_|\bSABLE_API_KEY\b|input:sable-api-key/.test(
    JSON.stringify(declared, (_, value) => (typeof value === 'bigint' ? 0 : value)),
  )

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

/** The gateway may have stored the URL with its trailing slash mended, and a command with settings of its own. */
function isSame(one: Target | undefined, other: Target): boolean {
  const plain = (target: Target): unknown =>
    target.transport === 'http'
      ? [target.url.replace(/\/(?=\?|$)/, ''), target.headers]
      : [target.command, target.args, target.env, target.cwd]
  return one !== undefined && isDeepStrictEqual(plain(one), plain(other))
}

function summaryOf(server: Server, target: Target, { file }: Entry): string {
  const named = Object.entries(process.env).filter(
    ([name]) => file.text.includes(name) || name.startsWith('SABLE_INPUT_'),
  )
  const words = shownTarget(target, Object.fromEntries(named) as Record<string, string>)
  const way = target.transport === 'http' ? `Connects to ${words.join('')}` : `Runs ${words.map(shellQuote).join(' ')}`
  const sealed = Object.keys(target.transport === 'http' ? target.headers : target.env)
  return `${way}${server.allow_private ? ' (a private address)' : ''}${sealed.length > 0 ? `; seals ${sealed.join(', ')}` : ''}`
}

async function storedPlacements(
  store: Store,
): Promise<{ server: Server; target?: Target; state: Placement['state'] }[]> {
  return Promise.all(
    (await store.servers.registered()).map(async (server) => ({
      server,
      target: await storedTarget(store, server),
      state: (await awaitsTools(store, server.id)) ? 'needs_login' : 'present',
    })),
  )
}

/** Throws a Problem if the entry cannot be taken. The server gets the first free name that one of `suffixes` gives. */
export type Place = (config: ClientConfig, entry: Entry, suffixes?: string[]) => Promise<Placement>

/** Places entries among the stored servers, if there is a store yet, and each other. Nothing is run, dialled or saved. */
export async function planner(home: Home, store: Store | undefined, allowPrivate: boolean): Promise<Place> {
  const known = store ? await storedPlacements(store) : []

  return async (config, entry, suffixes = ['']) => {
    const wanted = nameFor(entry.key)
    if (!wanted) throw new Problem('invalid_input', 'Its name needs a letter from a to z or a digit.')
    const input = readEntry(entry, config.client)
    const target = withTarget(
      { isLocal: true, store: { home } } as Admin,
      undefined,
      parseInput(addServer.input, { name: wanted, ...input }),
    )

    // Two entries of one file may share a URL, to log in as two people. A server that was renamed is not added again.
    const isAnothers = (name: string): boolean =>
      name !== wanted && config.entries.some(({ key }) => nameFor(key) === name)
    // A user-wide command has no folder of its own, so one that the gateway runs beside its file is the same.
    const folders = input.cwd === commonFolder() ? [homedir(), dirname(resolve(entry.file.path))] : []
    const forms = [target, ...folders.map((cwd) => ({ ...target, cwd }))]
    const twin = known.find(
      (other) => !isAnothers(other.server.name) && forms.some((form) => isSame(other.target, form)),
    )
    if (twin) return { ...twin, target, input, summary: summaryOf(twin.server, target, entry) }

    const names = suffixes.map((suffix) => nameFor(entry.key, suffix))
    const name = names.find((name) => !known.some(({ server }) => server.name === name))
    if (!name) throw new Problem('conflict', `A different server is named "${wanted}"; rename one of them.`)
    const allow_private = target.transport === 'http' && (await needsPrivate(new URL(target.url), allowPrivate))
    const server = { ...newServer(name), allow_private }
    await checkAddress(server, target)
    known.push({ server, target, state: 'new' })
    return { server, target, input, state: 'new', summary: summaryOf(server, target, entry) }
  }
}

export const loginAdvice = (name: string): string => `Run: sablegw servers login ${name}`

/** Why one entry cannot be taken. A failure that would stop all the others too is thrown on. */
export function causeOf(error: unknown): string {
  if (!(error instanceof Problem) || error.code === 'unavailable') throw error
  return error.message
}
