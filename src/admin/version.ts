/** Versions let a caller change only what they saw. The API sends one as `ETag`, and reads it from `If-Match`. */
import { Problem } from '../problem.ts'
import { nodeCrypto } from '../receipts/node-crypto.ts'
import type { Admin } from './operation.ts'

const STALE = 'This was changed elsewhere after you read it, so nothing was saved. Read it again first.'

/** Give it what an edit can change. Not spend or health, which move by themselves, and never a secret in the clear. */
export const versionOf = (...settings: unknown[]): string => nodeCrypto.sha256(JSON.stringify(settings)).slice(0, 24)

/** Belongs inside the change, before its first write. */
export function checkVersion({ expectedVersions }: Admin, current: string): void {
  if (expectedVersions && !expectedVersions.includes(current)) throw new Problem('stale', STALE)
}
