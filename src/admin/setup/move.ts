/** Moves the entries of one file, once their servers are in the gateway. */
import { isDeepStrictEqual } from 'node:util'
import { Problem } from '../../problem.ts'
import { change } from '../change.ts'
import { fewAtATime } from '../few-at-a-time.ts'
import type { ClientConfig } from '../import/client-config.ts'
import { readClientFile, valueAt } from '../import/client-file.ts'
import type { Entry } from '../import/clients/client.ts'
import { CLIENT_FORMS, type Connection } from '../import/snippets.ts'
import { revokeKey, showKey } from '../keys/operations.ts'
import type { Admin } from '../operation.ts'
import { accessIn, differsIn, type Served, whyItStays } from './access.ts'
import { type FileHistory, historyOf, rewrite, saveHistory } from './history.ts'
import {
  type ClientKey,
  extendKey,
  GATEWAY_ENTRY,
  installedKey,
  newKey,
  type Scope,
  scopeOf,
  withdrawServers,
} from './keys.ts'
import { hasProjectEntries, type SetupRow } from './plan.ts'

export type Moving = Served & { row: SetupRow }

export interface MoveOptions extends Pick<Connection, 'url' | 'program'> {
  /** Asks a server for its tools through the gateway, with this key. Gives the cause if that fails. */
  check(secret: string, serverId: string): Promise<string | undefined>
  onProgress(line: string): void
}

type KeyedScope = Scope & { key: ClientKey }

const pathOf = ({ under, key }: Entry): string[] => [...under, key]

export function leave({ row }: { row: SetupRow }, detail: string, status: SetupRow['status'] = 'stays'): void {
  Object.assign(row, { status, detail })
}

/** One entry that stays may hold back another. */
function movable(config: ClientConfig, entries: Moving[]): Moving[] {
  for (const one of entries) {
    const cause = whyItStays(config, one, entries)
    if (cause) leave(one, cause)
  }
  const left = entries.filter(({ row }) => row.status === 'planned')
  return left.length === entries.length ? left : movable(config, left)
}

function scopesOf(config: ClientConfig, history: FileHistory, moving: Moving[]): Scope[] {
  const scopes = moving.map(({ entry }) => scopeOf(entry))
  if (hasProjectEntries(config) && scopes.some(({ project }) => project === null)) {
    for (const project of config.projects) {
      const under = ['projects', project, 'mcpServers']
      const hasEntry = valueAt(config.file.content, ...under, GATEWAY_ENTRY) !== undefined
      const needsKey = hasEntry
        ? history.keys.some((key) => key.project === project)
        : differsIn(config, project, moving)
      if (needsKey) scopes.push({ under, project })
    }
  }
  return [...new Map(scopes.map((scope) => [scope.project, scope])).values()]
}

/** A project's entry hides the user-wide one, so a new key for a project needs what earlier runs moved there. */
async function movedEarlier(admin: Admin, { file }: ClientConfig, history: FileHistory): Promise<Served[]> {
  const userKey = history.keys.find(({ project }) => project === null)
  const view = userKey && (await showKey(admin, { id: userKey.id }))
  const servers = await admin.store.servers.registered()
  return history.moved.flatMap(({ under, key, declared, serverId, tools }) => {
    const server = servers.find(({ id }) => id === serverId)
    const isStillGiven = server && view?.status === 'active' && view.server_ids?.includes(serverId) !== false
    return isStillGiven ? { entry: { file, under, key, declared, project: null }, server, tools } : []
  })
}

function giveKeys(admin: Admin, config: ClientConfig, history: FileHistory, moving: Moving[]): Promise<KeyedScope[]> {
  return change(admin, async (changing) => {
    const earlier = await movedEarlier(changing, config, history)
    const keyed: KeyedScope[] = []
    for (const scope of scopesOf(config, history, moving)) {
      const installed = await installedKey(changing.store, history, config.file, scope)
      const access = accessIn(config, scope.project, installed ? moving : [...earlier, ...moving])
      if (installed) await extendKey(changing, installed.id, access)
      keyed.push({ ...scope, key: installed ?? (await newKey(changing, history, scope.project, access)) })
    }
    await saveHistory(changing.store, history)
    return keyed
  })
}

/** Takes back what was given for the entries that stay after all. Returns the places that still need their key. */
async function takeBack(
  admin: Admin,
  config: ClientConfig,
  history: FileHistory,
  keyed: KeyedScope[],
  tried: Moving[],
  moving: Moving[],
): Promise<KeyedScope[]> {
  const needed = scopesOf(config, history, moving).map(({ project }) => project)
  for (const { project, key } of keyed) {
    const kept = [...accessIn(config, project, moving).server_ids, ...history.moved.map(({ serverId }) => serverId)]
    const given = accessIn(config, project, tried).server_ids
    if (key.isNew && !needed.includes(project)) await revokeKey(admin, { id: key.id })
    else
      await withdrawServers(
        admin,
        key.id,
        given.filter((id) => !kept.includes(id)),
      )
  }
  return keyed.filter(({ project }) => needed.includes(project))
}

async function replaceEntries(
  admin: Admin,
  config: ClientConfig,
  history: FileHistory,
  keyed: KeyedScope[],
  moving: Moving[],
  { url, program }: MoveOptions,
): Promise<void> {
  // A client that is running may have saved other settings since the file was read.
  const file = readClientFile(config.file.path)
  if (
    !file ||
    moving.some(({ entry }) => !isDeepStrictEqual(valueAt(file.content, ...pathOf(entry)), entry.declared))
  ) {
    throw new Problem('conflict', `${config.file.path} changed meanwhile; close the client and run setup again.`)
  }
  const { entry } = CLIENT_FORMS[config.client.name]
  const userWide = moving.filter(({ entry }) => entry.project === null)
  const moved = userWide.map(({ entry: { under, key, declared }, server, tools }) => ({
    under,
    key,
    declared,
    serverId: server.id,
    tools,
  }))
  await rewrite(admin, { ...history, moved: [...history.moved, ...moved] }, file, {
    remove: moving.map(({ entry }) => pathOf(entry)),
    add: keyed
      .filter(({ key }) => key.isNew)
      .map(({ under, key }) => [
        [...under, GATEWAY_ENTRY],
        entry({ name: GATEWAY_ENTRY, url, program, key: key.secret }),
      ]),
  })
}

/** Sets each row's outcome, and returns the names of the keys that the file now has. */
export async function moveEntries(
  admin: Admin,
  config: ClientConfig,
  entries: Moving[],
  options: MoveOptions,
): Promise<string[]> {
  const tried = movable(config, entries)
  if (tried.length === 0) return []
  const history = await historyOf(admin.store, config.client.name, config.file.path)
  const given = await giveKeys(admin, config, history, tried)
  await fewAtATime(tried, async (one, index) => {
    options.onProgress(
      `[${index + 1}/${tried.length}] Asking ${one.server.name} through the gateway, for ${config.client.name}`,
    )
    const { key } = given.find(({ project }) => project === one.entry.project) as KeyedScope
    const failure = await options.check(key.secret, one.server.id)
    if (failure) leave(one, `It does not answer through the gateway. ${failure}`)
  })
  const moving = movable(
    config,
    tried.filter(({ row }) => row.status === 'planned'),
  )
  const keyed = await takeBack(admin, config, history, given, tried, moving)
  if (moving.length > 0) await replaceEntries(admin, config, history, keyed, moving, options)
  for (const { row } of moving) row.status = 'moved'
  return keyed.map(({ key }) => key.name)
}

/** Takes the moved entries out of the copies that a client keeps of its file, since their secrets are there too. */
export async function cleanCopies(admin: Admin, { client, file }: ClientConfig): Promise<void> {
  const { rewrites } = await historyOf(admin.store, client.name, file.path)
  const current = readClientFile(file.path)?.content
  const gone = rewrites.flatMap(({ removed }) => removed).filter((path) => valueAt(current, ...path) === undefined)
  for (const path of gone.length > 0 ? (client.copiesOf?.(file.path) ?? []) : []) {
    const copy = readClientFile(path)
    const remove = gone.filter((member) => valueAt(copy?.content, ...member) !== undefined)
    if (!copy || remove.length === 0) continue
    await rewrite(admin, { ...(await historyOf(admin.store, client.name, path)), isCopy: true }, copy, {
      remove,
      add: [],
    })
  }
}
