import { existsSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import type { LedgerEvent } from '../receipts/record.ts'
import type { Key, Server } from '../store/registry/entities.ts'
import type { Store } from '../store/store.ts'

const runsFolder = (store: Store): string => join(store.home.folder, 'runs')

/** Holds this process's sockets and generated files. It lies in the home, where no other agent can see it. */
export const runFolder = (store: Store): string => join(runsFolder(store), store.presence.enter())

type Recorder = (event: LedgerEvent) => void

function endKey(store: Store, record: Recorder, key: Key, details: Record<string, unknown>): void {
  for (const member of store.keys.family(key.id)) {
    store.keys.end(member)
    const policy = member.policy_id ? store.policies.byId(member.policy_id) : undefined
    if (policy?.key_id === member.id) store.policies.end(policy)
  }
  void record({ kind: 'run', event: 'run_finished', agent: key.name, run_id: key.run?.id, key_id: key.id, details })
}

function leftovers(store: Store): { keys: Key[]; servers: Server[] } {
  const keys = store.keys.live().filter(({ run, parent_id }) => run && parent_id === null)
  const dead = keys.filter(({ run }) => !store.presence.isAlive(run?.process_id as string))
  const going = new Set(keys.filter((key) => !dead.includes(key)).map(({ run }) => run?.id))
  return { keys: dead, servers: store.servers.live().filter(({ run_id }) => run_id !== null && !going.has(run_id)) }
}

/** Revokes a run's keys, destroys its servers' secrets and puts its end on record. */
export function endRun(store: Store, key: Key, details: Record<string, unknown>): Promise<void> {
  return store.change(async ({ record }) => {
    endKey(store, record, key, details)
    for (const server of store.servers.live()) if (server.run_id === key.run?.id) store.servers.end(server)
  })
}

/** Does the same for the runs whose process died first. It writes nothing if there are none. */
export async function sweepDeadRuns(store: Store): Promise<void> {
  const folder = runsFolder(store)
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    if (/^proc_\w+$/.test(name) && !store.presence.isAlive(name))
      rmSync(join(folder, name), { recursive: true, force: true })
  }
  if (Object.values(leftovers(store)).flat().length === 0) return
  await store.change(async ({ record }) => {
    // Looked for again under the lock, as another process may be sweeping too.
    const { keys, servers } = leftovers(store)
    for (const key of keys) endKey(store, record, key, { stopped_by: 'process_died' })
    for (const server of servers) store.servers.end(server)
  })
}
