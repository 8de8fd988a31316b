/** What `setup` has done to each file, kept sealed so that it can be undone. */
import { createHash } from 'node:crypto'
import { statSync } from 'node:fs'
import { Problem } from '../../problem.ts'
import type { Collection } from '../../store/documents.ts'
import type { Store } from '../../store/store.ts'
import { change } from '../change.ts'
import { bytesIfPresent, type ClientFile } from '../import/client-file.ts'
import type { ClientName } from '../import/snippets.ts'
import type { Admin } from '../operation.ts'
import { editedBytes, type FileEdit, replaceFile } from './edit-file.ts'

export interface Rewrite {
  /** The file as it was, in base64. */
  before: string
  mode: number
  afterHash: string
  removed: string[][]
  added: string[][]
}

export interface FileHistory {
  client: ClientName
  path: string
  /** Set for a copy that the client made of its file. */
  isCopy?: boolean
  /** The keys that were made for it. A null project stands for all. */
  keys: { project: string | null; id: string }[]
  /** The user-wide entries that were moved, since a project's key needs them too. */
  moved: { under: string[]; key: string; declared: unknown; serverId: string; tools: string[] }[]
  rewrites: Rewrite[]
}

const HISTORIES: Collection<FileHistory> = { name: 'setup-files', sealed: true }

const PRIVATE = 0o600

export const hashOf = (content: string | Buffer): string => createHash('sha256').update(content).digest('hex')

export async function historyOf(store: Store | undefined, client: ClientName, path: string): Promise<FileHistory> {
  return (await store?.documents(HISTORIES).get(hashOf(path))) ?? { client, path, keys: [], moved: [], rewrites: [] }
}

export const allHistories = async (store: Store): Promise<FileHistory[]> =>
  (await store.documents(HISTORIES).list()).map(({ value }) => value)

export const saveHistory = (store: Store, history: FileHistory): Promise<void> =>
  store.documents(HISTORIES).put(hashOf(history.path), history)

export const dropHistory = (store: Store, { path }: FileHistory): Promise<void> =>
  store.documents(HISTORIES).delete(hashOf(path))

/** The original is in the store before the file is touched, so a stop at any point loses nothing. */
export async function rewrite(admin: Admin, history: FileHistory, file: ClientFile, edit: FileEdit): Promise<void> {
  const after = editedBytes(file, edit)
  const step: Rewrite = {
    before: file.bytes.toString('base64'),
    mode: statSync(file.path).mode & 0o777,
    afterHash: hashOf(after),
    removed: edit.remove,
    added: edit.add.map(([path]) => path),
  }
  const earlier = await historyOf(admin.store, history.client, history.path)
  await change(admin, async ({ store, record }) => {
    await saveHistory(store, { ...history, rewrites: [...history.rewrites, step] })
    await record({ action: 'setup.move', details: { client: history.client, entries: edit.remove.length } })
  })
  if (!bytesIfPresent(file.path)?.equals(file.bytes)) {
    await saveHistory(admin.store, earlier)
    throw new Problem('conflict', `${file.path} changed meanwhile; close the client and run setup again.`)
  }
  await replaceFile(file.path, after, PRIVATE)
}
