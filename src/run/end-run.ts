import { existsSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import type { Key, Server } from '../store/registry/entities.ts'
import type { Changing, Store } from '../store/store.ts'

const runsFolder = (store: Store): string => join(store.home.folder, 'runs')

/** Holds this process's sockets and generated files. It lies in the home, where no other agent can see it. */
export const runFolder = async (store: Store): Promise<string> => join(runsFolder(store), await store.presence.enter())

async function endKey({ store, record }: Changing, key: Key, details: Record<string, unknown>): Promise<void> {
  for (const member of await store.keys.family(key.id)) {
    await store.keys.end(member)
    const policy = member.policy_id ? await store.policies.byId(member.policy_id) : undefined
    if (policy?.key_id === member.id) await store.policies.end(policy)
  }
  await record({ kind: 'run', event: 'run_finished', agent: key.name, run_id: key.run?.id, key_id: key.id, details })
}

async function leftovers(store: Store): Promise<{ keys: Key[]; servers: Server[] }> {
  // Read first: a run that starts in between then has its key listed, and its servers are not taken for dead.
  const servers = await store.servers.live()
  const keys = (await store.keys.live()).filter(({ run, parent_id }) => run && parent_id === null)
  const isAlive = await Promise.all(keys.map(({ run }) => store.presence.isAlive(run?.process_id as string)))
  const dead = keys.filter((_, at) => !isAlive[at])
  const going = new Set(keys.filter((key) => !dead.includes(key)).map(({ run }) => run?.id))
  return { keys: dead, servers: servers.filter(({ run_id }) => run_id !== null && !going.has(run_id)) }
}

/** Revokes a run's keys, destroys its servers' secrets and puts its end on record. */
export function endRun(store: Store, key: Key, details: Record<string, unknown>): Promise<void> {
  return store.change(async ({ store, record }) => {
    await endKey({ store, record }, key, details)
    for (const server of await store.servers.live()) if (server.run_id === key.run?.id) await store.servers.end(server)
  })
}

/** Does the same for the runs whose process died first. It writes nothing if there are none. */
export async function sweepDeadRuns(store: Store): Promise<void> {
  const folder = runsFolder(store)
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    if (/^proc_\w+$/.test(name) && !(await store.presence.isAlive(name)))
      rmSync(join(folder, name), { recursive: true, force: true })
  }
  if (Object.values(await leftovers(store)).flat().length === 0) return
  await store.change(async ({ store, record }) => {
    // Looked for again under the lock, as another process may be sweeping too.
    const { keys, servers } = await leftovers(store)
    for (const key of keys) await endKey({ store, record }, key, { stopped_by: 'process_died' })
    for (const server of servers) await store.servers.end(server)
  })
}
