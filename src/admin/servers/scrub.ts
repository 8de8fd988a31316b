import type { Store } from '../../store/store.ts'

/** Wipes the old copies of sealed values from the store's files. Returns a warning if that had to wait. */
export async function scrubSecrets(store: Store): Promise<string[]> {
  const warning = await store.scrub()
  return warning ? [warning] : []
}
