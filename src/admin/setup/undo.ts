import { mkdirSync } from 'node:fs'
import { dirname } from 'node:path'
import { change } from '../change.ts'
import { bytesIfPresent, parseClientFile, valueAt } from '../import/client-file.ts'
import { revokeKey } from '../keys/operations.ts'
import type { Admin } from '../operation.ts'
import { editedBytes, replaceFile } from './edit-file.ts'
import { dropHistory, type FileHistory, hashOf, type Rewrite } from './history.ts'

/** The file without one rewrite: its old bytes if it has not changed since, else with the old entries back. */
function reverted(path: string, current: Buffer | undefined, { before, afterHash, removed, added }: Rewrite): Buffer {
  const original = Buffer.from(before, 'base64')
  if (!current || hashOf(current) === afterHash) return original
  const file = parseClientFile(path, current)
  const { content } = parseClientFile(path, original)
  const holdsKey = (member: string[]): boolean =>
    JSON.stringify(valueAt(file.content, ...member) ?? '').includes('sk-sable_')
  // An entry that has been given that name since is the user's newer word.
  const missing = removed.filter((member) => valueAt(file.content, ...member) === undefined)
  return editedBytes(file, {
    remove: added.filter(holdsKey),
    add: missing.map((member) => [member, valueAt(content, ...member)]),
  })
}

/** Puts a file's entries back, and then revokes its keys. Returns whether its bytes are the original ones. */
export async function undoFile(admin: Admin, history: FileHistory): Promise<boolean> {
  const { path, rewrites, keys, isCopy, client } = history
  const current = bytesIfPresent(path)
  const [first] = rewrites
  const bytes = rewrites.reduceRight((bytes, step) => reverted(path, bytes, step), current)
  // A client removes its older copies.
  if (first && bytes && (current || !isCopy)) {
    mkdirSync(dirname(path), { recursive: true })
    await replaceFile(path, bytes, first.mode)
  }
  await change(admin, async (changing) => {
    for (const { id } of keys) await revokeKey(changing, { id })
    await dropHistory(changing.store, history)
    await changing.record({ action: 'setup.undo', details: { client } })
  })
  return !first || bytes?.toString('base64') === first.before
}
