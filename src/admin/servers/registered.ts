import { notFound } from '../../problem.ts'
import type { Server } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'

/** One of the operator's servers, by id or name. Those that a run declared are the run's alone. */
export async function registeredServer(store: Store, idOrName: string): Promise<Server> {
  const server = await store.servers.findLive(idOrName)
  if (server?.run_id !== null) throw notFound('server', idOrName)
  return server
}
