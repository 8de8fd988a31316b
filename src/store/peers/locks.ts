import { setTimeout as sleep } from 'node:timers/promises'
import { Problem } from '../../problem.ts'
import type { Collection, Documents } from '../documents.ts'
import { newId } from '../ids.ts'
import type { Presence } from './presence.ts'

interface Lease {
  id: string
  processId: string
}

export const LEASES: Collection<Lease> = { name: 'locks' }

const POLL_MS = 50

/**
 * Locks that hold across processes and nodes, around slow work that cannot be inside a change. Each is a stored lease,
 * so it outlasts a restart of the database, and ends with its holder's process.
 */
export class Locks {
  readonly #leases: Documents<Lease>
  readonly #presence: Presence

  constructor(leases: Documents<Lease>, presence: Presence) {
    this.#leases = leases
    this.#presence = presence
  }

  /** Runs `work` while no one else does under this name. Waits for `leaseMs` at most, which `work` must not outlast. */
  async hold<T>(name: string, leaseMs: number, work: () => Promise<T>): Promise<T> {
    const own = { id: newId('lock'), processId: await this.#presence.enter() }
    for (const deadline = Date.now() + leaseMs; !(await this.#take(name, own, leaseMs)); await sleep(POLL_MS)) {
      if (Date.now() > deadline)
        throw new Problem('unavailable', 'Another process is busy with the same work; try again.')
    }
    try {
      return await work()
    } finally {
      // If this fails, the lease runs out by itself.
      await this.#leases.update(name, (lease) => (lease?.id === own.id ? undefined : lease)).catch(() => {})
    }
  }

  async #take(name: string, own: Lease, leaseMs: number): Promise<boolean> {
    const seen = await this.#leases.get(name)
    if (seen && (await this.#presence.isAlive(seen.processId))) return false
    const takeOver = (lease: Lease | undefined): Lease => (lease && lease.id !== seen?.id ? lease : own)
    return (await this.#leases.update(name, takeOver, { expiresAt: Date.now() + leaseMs })) === own
  }
}
