import type { Store } from '../../store/store.ts'

/** The names of keys and servers by id, removed ones too. */
export type Names = Record<string, string>

export async function namesOf(store: Store, ids: (string | undefined)[]): Promise<Names> {
  const names: Names = {}
  for (const id of new Set(ids)) {
    const found = id && ((await store.keys.byId(id)) ?? (await store.servers.byId(id)))
    if (found) names[found.id] = found.name
  }
  return names
}

/** A signed record cannot take further members, so names travel beside it. */
export function namesIn(store: Store, records: { key_id?: string; server_id?: string }[]): Promise<Names> {
  return namesOf(
    store,
    records.flatMap(({ key_id, server_id }) => [key_id, server_id]),
  )
}
