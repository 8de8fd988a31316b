import type { Collection } from '../../store/documents.ts'
import type { Store } from '../../store/store.ts'

/** The last `WWW-Authenticate` of each server. Some send one only when a real tool is called, which a login must not do. */
const CHALLENGES: Collection<string> = { name: 'server:challenges', sealed: true }
const MAX_LENGTH = 4096
const MIN_INTERVAL_MS = 1000

export const lastChallenge = (store: Store, serverId: string): Promise<string | undefined> =>
  store.documents(CHALLENGES).get(`${serverId}:`)

export const forgetChallenge = (store: Store, serverId: string): Promise<void> =>
  store.documents(CHALLENGES).delete(`${serverId}:`)

export function challengeKeeper(store: Store, serverId: string): (challenge: string) => void {
  let last = { challenge: '', at: 0 }
  return (challenge) => {
    const at = Date.now()
    if (challenge === last.challenge || challenge.length > MAX_LENGTH || Math.abs(at - last.at) < MIN_INTERVAL_MS)
      return
    last = { challenge, at }
    // It is only a hint for the next login.
    store
      .documents(CHALLENGES)
      .put(`${serverId}:`, challenge)
      .catch(() => {})
  }
}
