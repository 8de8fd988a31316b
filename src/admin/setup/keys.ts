/** A client gets one key for all projects, and in Claude Code another for each project that differs. */
import { basename } from 'node:path'
import { hashSecret } from '../../store/ids.ts'
import type { Store } from '../../store/store.ts'
import { type ClientFile, valueAt } from '../import/client-file.ts'
import type { Entry } from '../import/clients/client.ts'
import { nameFor } from '../import/plan.ts'
import { cannot } from '../import/variables.ts'
import { createKey, editKey, revokeKey, showKey } from '../keys/operations.ts'
import type { Admin } from '../operation.ts'
import type { FileHistory } from './history.ts'

export const GATEWAY_ENTRY = 'sablegw'

/** One object of servers in a client's file. */
export type Scope = Pick<Entry, 'under' | 'project'>

export const scopeOf = ({ under, project }: Entry): Scope => ({ under, project })

/** What a key is given, in the fields of its operations. */
export interface Access {
  server_ids: string[]
  denied_tools: string[]
  require_approval_for: string[]
}

export interface ClientKey {
  id: string
  name: string
  secret: string
  isNew: boolean
}

/** The key that an earlier run put in this place. Throws a Problem if something else has the entry's name. */
export async function installedKey(
  store: Store | undefined,
  history: FileHistory,
  file: ClientFile,
  { under }: Scope,
): Promise<ClientKey | undefined> {
  const entry = valueAt(file.content, ...under, GATEWAY_ENTRY)
  if (entry === undefined) return undefined
  const [secret] = /sk-sable_[\w-]+/.exec(JSON.stringify(entry)) ?? []
  const key = secret && (await store?.keys.byHash(hashSecret(secret)))
  if (key && key.ended_at === null && history.keys.some(({ id }) => id === key.id))
    return { id: key.id, name: key.name, secret, isNew: false }
  throw cannot(
    `The entry "${GATEWAY_ENTRY}" has no working key that setup made; remove that entry, or use "sablegw servers import".`,
  )
}

async function freeName(store: Store, { client }: FileHistory, project: string | null): Promise<string> {
  const wanted = project ? `${client}-${nameFor(basename(project)) || 'project'}` : client
  for (let number = 1; ; number++) {
    const name = number === 1 ? wanted : `${wanted}-${number}`
    if (!(await store.keys.findLive(name))) return name
  }
}

/** Makes a key, in place of any that an earlier run made and that is not in the file. Notes it in `history`. */
export async function newKey(
  admin: Admin,
  history: FileHistory,
  project: string | null,
  access: Access,
): Promise<ClientKey> {
  for (const { id } of history.keys.filter((key) => key.project === project)) await revokeKey(admin, { id })
  const { id, name, key } = await createKey(admin, {
    name: await freeName(admin.store, history, project),
    ...access,
    allow_unknown_tools: true,
  })
  history.keys = [...history.keys.filter((key) => key.project !== project), { project, id }]
  return { id, name, secret: key, isNew: true }
}

/** Adds to what a key has, so that whatever the operator has changed since stays. */
export async function extendKey(admin: Admin, id: string, added: Access): Promise<void> {
  const current = await showKey(admin, { id })
  const lists = (['denied_tools', 'require_approval_for'] as const).filter((list) => added[list].length > 0)
  await editKey(admin, {
    id,
    allow_unknown_tools: true,
    server_ids: current.server_ids && [...current.server_ids, ...added.server_ids],
    ...Object.fromEntries(lists.map((list) => [list, [...current[list], ...added[list]]])),
  })
}

export async function withdrawServers(admin: Admin, id: string, serverIds: string[]): Promise<void> {
  const { server_ids } = await showKey(admin, { id })
  const kept = server_ids?.filter((server) => !serverIds.includes(server))
  if (kept?.length !== server_ids?.length) await editKey(admin, { id, server_ids: kept })
}
