import type { Store } from '../../store/store.ts'

/** Wipes the old copies of sealed values from the store's files. Returns a warning if that had to wait. */
export async function scrubSecrets(store: Store): Promise<string[]> {
  if (await store.db.scrub()) return []
  return [
    `Another program is reading the store, so sealed copies of old credentials stay in ${store.db.file}-wal for now.`,
  ]
}
