import type { Store } from '../../store/store.ts'

/** The name of a key or server, removed ones too. */
export type NameOf = (id: string | undefined) => string | undefined

/** Looks each id up once. */
export function nameLookup(store: Store): NameOf {
  const known = new Map<string, string | undefined>()
  return (id) => {
    if (id === undefined) return undefined
    if (!known.has(id)) known.set(id, (store.keys.byId(id) ?? store.servers.byId(id))?.name)
    return known.get(id)
  }
}

/** A signed record cannot take further members, so names travel beside it, by id. */
export function namesIn(store: Store, records: { key_id?: string; server_id?: string }[]): Record<string, string> {
  const nameOf = nameLookup(store)
  const ids = new Set(records.flatMap(({ key_id, server_id }) => [key_id, server_id]))
  return Object.fromEntries([...ids].map((id) => [id, nameOf(id)]).filter(([, name]) => name !== undefined))
}
