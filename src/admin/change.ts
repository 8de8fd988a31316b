import type { Admin } from './operation.ts'

export interface Change {
  /** Such as `server.add`. */
  action: string
  subject?: string
  key_id?: string
  server_id?: string
  /** The person whose key or account it is about. They see the record among their own. */
  person_id?: string
  /** Signed, exported and kept for good, so never a secret. */
  details?: Record<string, unknown>
}

/** An admin whose reads and writes all belong to one change. An operation that is given it joins that change. */
export interface ChangingAdmin extends Admin {
  record(change: Change): Promise<void>
}

/** Makes a change and the signed `admin` record of it in one transaction. */
export function change<T>(admin: Admin, work: (changing: ChangingAdmin) => T | Promise<T>): Promise<T> {
  return admin.store.change(({ store, record }) =>
    work({ ...admin, store, record: (entry) => record({ kind: 'admin', actor: admin.actor, ...entry }) }),
  )
}

type Given<T> = { [Name in keyof T]?: Exclude<T[Name], undefined> }

/** The fields that were given, to be spread over what they change. Null is a value: it clears a field. */
export function given<T extends object>(fields: T): Given<T> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Given<T>
}

/** Applies changes to a map. Null removes an entry, or all of them. */
export function merged<T>(
  current: Record<string, T>,
  changes: Record<string, T | null> | null = {},
): Record<string, T> {
  const entries = changes === null ? [] : Object.entries({ ...current, ...changes })
  return Object.fromEntries(entries.filter((entry): entry is [string, T] => entry[1] !== null))
}
