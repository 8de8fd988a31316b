import { readHeadMark } from '../../store/head-mark.ts'
import type { Home } from '../../store/home.ts'
import { openStore } from '../../store/open.ts'
import { hasStore } from '../../store/upkeep/backup.ts'
import type { Admin } from '../operation.ts'
import * as checks from './checks.ts'

export interface Diagnosis extends checks.Finding {
  check: string
}

const failure = (error: unknown): checks.Finding => checks.failed((error as Error).message)

async function run(check: string, find: () => checks.Finding | Promise<checks.Finding>): Promise<Diagnosis> {
  return { check, ...(await Promise.resolve().then(find).catch(failure)) }
}

/** Checks a home, and makes none. One failure does not hide the other findings. */
export async function examine(home: Home, actor: string, onProgress: (fraction: number) => void): Promise<Diagnosis[]> {
  const found: Diagnosis[] = []
  try {
    // With a mark the store was deleted, which opening it reports.
    if (!(await hasStore(home)) && !readHeadMark(home)) {
      const remedy = 'Run "sablegw servers add" to start one, or "sablegw restore" with a backup.'
      throw new Error(`There is no store in ${home.databaseUrl ? 'the database' : home.folder}. ${remedy}`)
    }
    found.push(await run('permissions', () => checks.permissions(home)))
    if (!home.databaseUrl) found.push(await run('disk', () => checks.diskSpace(home)))
    const store = await openStore(home)
    found.push(...(await examineStore({ store, actor, isLocal: true }, onProgress).finally(() => store.close())))
  } catch (error) {
    found.push({ check: 'store', ...failure(error) })
  }
  return found
}

async function examineStore(admin: Admin, onProgress: (fraction: number) => void): Promise<Diagnosis[]> {
  const { store } = admin
  const servers = await store.servers.registered()
  return [
    await run('store', () => checks.store(store)),
    await run('secrets', () => checks.secrets(store)),
    await run('chain', () => checks.chain(store, onProgress)),
    await run('gateway', () => checks.gateway(store)),
    await run('limits', () => checks.limits(store)),
    ...(await Promise.all(servers.map((each) => run(`server ${each.name}`, () => checks.server(admin, each))))),
    // Last, so that it goes by what the servers have just listed.
    await run('guards', () => checks.guards(store)),
  ]
}
